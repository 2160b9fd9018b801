"""Two systems on the same samples: paired differences, and the decisions that flipped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.analysis.figures import Bootstrap, Figures, Key, about, measure, over_seeds
from pad_bench.analysis.metric_set import Metric
from pad_bench.analysis.pairing import paired, same_folds
from pad_bench.analysis.rules import in_polarity
from pad_bench.analysis.system import System, Trial
from pad_bench.analysis.units import Population
from pad_bench.console import note
from pad_bench.metrics.intervals import Interval, percentiles
from pad_bench.scores.reading import ScoreFile
from pad_bench.scores.writing import sample_names
from pad_bench.splits.protocol import AS_DISTRIBUTED

LEAST_UNITS = 6
"""Five would all lean one way by chance more than 5% of the time."""


@dataclass(frozen=True)
class Comparison:
    a: System
    b: System
    rows: pd.DataFrame
    """One for each figure. `value` is B minus A."""
    flips: pd.DataFrame
    margin: float


def compare_systems(
    a: System,
    b: System,
    metrics: dict[str, Metric],
    by: Sequence[str],
    plan: Bootstrap,
    margin: float,
) -> Comparison:
    """B is worse or better where the whole interval lies more than `margin` from 0."""
    a, b = paired(*same_folds(a, b))
    by_seed = measure([a, b], metrics, by, plan)
    of_a, of_b = (over_seeds(seeds, plan, side) for side, seeds in enumerate(by_seed))
    common = {"baseline": a.name, **about(b), "simulated": a.simulated or b.simulated}
    enough = len(Population(trial.test.rows for trial in a.trials)) >= LEAST_UNITS
    if not enough:
        note(f"Under {LEAST_UNITS} subjects can show no difference, so there are no intervals.")
    rows = []
    for key in (key for key in of_a if key in of_b):
        one, other = of_a[key], of_b[key]
        difference = (other.values - one.values).round(14)  # rounding error is no verdict
        low, high, _ = percentiles(difference, one.units) if enough else Interval()
        weak = any(figure.resampled().weak for figure in (one, other))
        spec = metrics[a.headline.metric if key.metric == "headline" else key.metric].spec
        harm = -high if spec.higher_is_better else low
        gain = low if spec.higher_is_better else -high
        verdict = "worse" if harm > margin else "better" if gain > margin else "unclear"
        rows.append(
            common
            | key._asdict()
            | {"value": difference[0], "low": low, "high": high, "weak": weak}
            | {"value_a": one.values[0], "value_b": other.values[0]}
            | {"verdict": None if np.isnan(low) else verdict}
        )
    return Comparison(a, b, pd.DataFrame(rows), _flips(a, b, by_seed), margin)


def _flips(a: System, b: System, by_seed: list[dict[int, Figures]]) -> pd.DataFrame:
    """Seeds pair up in their order. Without a threshold, each system's own D-EER decides."""

    def rejected(system: System, trial: Trial, seeds: dict[int, Figures]) -> NDArray[np.bool_]:
        key = Key(trial.fold, trial.test_set, "", "all", "bpcer" if system.rule else "eer")
        threshold = in_polarity(seeds[trial.seed][key].facts["threshold"], trial.test.higher_means)
        return np.asarray(~(trial.test.rows["score"] < threshold))

    tables = []
    ranked = [trial for trial in a.trials if not trial.test_set.endswith(AS_DISTRIBUTED)]
    for place in dict.fromkeys((trial.fold, trial.test_set) for trial in ranked):
        trials = ([t for t in s.trials if (t.fold, t.test_set) == place] for s in (a, b))
        for one, other in zip(*trials, strict=False):
            by_a, by_b = rejected(a, one, by_seed[0]), rejected(b, other, by_seed[1])
            rows, flipped = one.test.rows, by_a != by_b
            is_attack = rows["species"].notna()[flipped]
            columns = {
                "fold": one.fold,
                "test_set": one.test_set,
                "seed_a": one.seed,
                "seed_b": other.seed,
                "id": sample_names(rows[flipped]),
                "label": np.where(is_attack, "attack", "bonafide"),
                "attack": rows["species"][flipped].astype(object).fillna(""),
                "score_a": _own_scale(one.test)[flipped],
                "score_b": _own_scale(other.test)[flipped],
                "change": np.where(by_b[flipped] == is_attack, "fixed", "broken"),
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables).sort_values("change", kind="stable", ignore_index=True)


def _own_scale(scores: ScoreFile) -> "pd.Series[float]":
    return scores.rows["score"] * (1 if scores.higher_means == "attack" else -1)
