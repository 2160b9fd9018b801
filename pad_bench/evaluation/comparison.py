"""Two systems on the same samples: paired differences, and the decisions that flipped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.console import note
from pad_bench.evaluation.caveats import caveats_of, declines_past_budget
from pad_bench.evaluation.estimate import Estimate
from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.estimation import (
    Bootstrap,
    Estimates,
    about,
    headline_of,
    measure,
    over_seeds,
)
from pad_bench.evaluation.keys import HEADLINE, EstimateKey, Over
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.pairing import paired, same_folds
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.threshold_rules import convert_polarity
from pad_bench.evaluation.units import UnitIndex
from pad_bench.metrics.differences import MIN_UNITS, PairedSystems
from pad_bench.scores.reading import ScoreFile
from pad_bench.scores.writing import sample_names


@dataclass(frozen=True)
class Comparison:
    a: SystemScores
    b: SystemScores
    table: EstimateTable
    """Each row's `value` is B minus A."""
    flips: pd.DataFrame
    margin: float


def compare_systems(
    a: SystemScores,
    b: SystemScores,
    metrics: dict[str, Metric],
    by: Sequence[str],
    plan: Bootstrap,
    margin: float,
) -> Comparison:
    """B is worse or better where the whole interval lies more than `margin` from 0."""
    a, b = paired(*same_folds(a, b))
    by_seed = measure([a, b], metrics, by, plan)
    of_a, of_b = map(over_seeds, by_seed)
    common = {"baseline": a.name, **about(b), "simulated": a.simulated or b.simulated}
    common["incomplete"] = common["incomplete"] or about(a)["incomplete"]
    common["caveat"] = " ".join(dict.fromkeys(caveats_of(a) + caveats_of(b))) or None
    enough = len(UnitIndex(trial.test.rows for trial in a.test_sets)) >= MIN_UNITS
    if not enough:
        note(f"Under {MIN_UNITS} subjects can show no difference, so there are no intervals.")
    headline = headline_of(a, of_a)
    causes = {"A": headline.unranked, "B": headline_of(b, of_b).unranked}
    unranked = "; ".join(f"{side}: {cause}" for side, cause in causes.items() if cause)
    table = EstimateTable(replace(headline, unranked=unranked))
    has_own_threshold = bool(declines_past_budget(a) or declines_past_budget(b))
    for key in (key for key in of_a if key in of_b):
        one, other = of_a[key], of_b[key]
        difference, low, high = _difference(one, other)
        if not enough or (has_own_threshold and one.rests_on_rule):
            low = high = math.nan
        spec = metrics[a.headline.metric if key.metric == HEADLINE else key.metric].spec
        harm = -high if spec.higher_is_better else low
        gain = low if spec.higher_is_better else -high
        verdict = "worse" if harm > margin else "better" if gain > margin else "unclear"
        values = {
            "value": difference,
            "low": low,
            "high": high,
            "weak": not math.isnan(low) and (one.is_weak or other.is_weak),
            "under_resolved": one.facts["under_resolved"] or other.facts["under_resolved"],
            "value_a": one.value,
            "value_b": other.value,
            "verdict": None if math.isnan(low) else verdict,
        }
        table.add(key, common, values)
    return Comparison(a, b, table, _flips(a, b, by_seed), margin)


def _difference(a: Estimate, b: Estimate) -> tuple[float, float, float]:
    """B minus A, and its interval. Two fractions differ by at most 1."""
    found = PairedSystems.of([a.resampled(), b.resampled()]).later_minus(0)
    value, margin = float(found.value[0]), float(found.margin()[0])
    low, high = value - margin, value + margin
    if 0 <= a.value <= 1 and 0 <= b.value <= 1:
        low, high = np.clip([low, high], -1, 1).tolist()
    return value, low, high


def _flips(a: SystemScores, b: SystemScores, by_seed: list[dict[int, Estimates]]) -> pd.DataFrame:
    """Seeds pair up in their order. Without a threshold, each system's own EER decides."""

    def rejected(
        system: SystemScores, trial: ScoredTestSet, seeds: dict[int, Estimates]
    ) -> NDArray[np.bool_]:
        key = EstimateKey("bpcer" if system.rule else "eer", trial.fold, trial.test_set, Over.ALL)
        threshold = convert_polarity(
            seeds[trial.seed][key].facts["threshold"], trial.test.higher_means
        )
        return np.asarray(~(trial.test.rows["score"] < threshold))

    tables = []
    for place in dict.fromkeys((trial.fold, trial.test_set) for trial in a.ranked_test_sets):
        test_sets = (
            [t for t in s.ranked_test_sets if (t.fold, t.test_set) == place] for s in (a, b)
        )
        for one, other in zip(*test_sets, strict=False):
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
