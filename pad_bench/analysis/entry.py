"""What a leaderboard says of one run."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pad_bench.analysis.figures import Bootstrap, Key, measure, over_seeds, tidy
from pad_bench.analysis.metric_set import Metric
from pad_bench.analysis.system import Request, System, from_results
from pad_bench.analysis.treated import control_rows, robustness_rows
from pad_bench.analysis.units import Population
from pad_bench.api import UserError
from pad_bench.data.words import RESERVED
from pad_bench.metrics import Values
from pad_bench.results.runs import Run
from pad_bench.scores.reading import row_keys
from pad_bench.splits.protocol import AS_DISTRIBUTED
from pad_bench.storage import digest

ORACLES = {"acer": "acer-oracle", "hter": "eer"}
"""For a headline at a fixed threshold, the figure that papers tune on the test scores."""
CURVE = ndtr(np.linspace(-3.7, 2.1, 240))


@dataclass
class Entry:
    run: Run
    label: str
    set_apart: str = ""
    """Why it has no rank."""
    rank: int | None = None
    beats_floor: bool | None = None
    summary: "Summary | None" = None


@dataclass(frozen=True)
class Summary:
    rows: pd.DataFrame
    """Tidy rows: the headline, its oracle, and the headline's metric for each attack."""
    headline: Key
    oracle: Key | None
    resampled: Values
    """For each seed the headline and its resamples, signed so that lower is better."""
    higher_is_better: bool
    units: int
    samples: str
    """A digest of who is tested in each set, with their labels."""
    non_responses: float
    morphs: bool
    curve: Values
    """BPCER at each pooled APCER of CURVE, as the mean over all test sets."""
    largest_class: int
    robustness: pd.DataFrame
    control: pd.DataFrame

    @property
    def signed(self) -> float:
        return float(self.resampled[:, 0].mean())

    def row(self, key: Key | None) -> dict[Any, Any] | None:
        if key is None:
            return None
        found = self.rows[(self.rows[list(Key._fields)] == list(key)).all(axis=1)]
        return found.to_dict("records")[0] if len(found) else None


class Costs(NamedTuple):
    parameters: int | None
    training_seconds: float | None
    """The mean of a job."""
    frames_per_second: float | None
    device: str


def costs(entry: Entry) -> Costs:
    records = [result.record for result in entry.run.results]
    frames = sum(record.scored_frames or 0 for record in records)
    seconds = sum(record.seconds.get("score", 0) for record in records)
    fits = [record.seconds.get("fit", 0) for record in records]
    return Costs(
        records[0].parameters,
        None if entry.run.recipe.learning == "frozen" or not seconds else float(np.mean(fits)),
        frames / seconds if frames and seconds else None,
        " and ".join(sorted({record.device for record in records})),
    )


def summarise(run: Run, metrics: dict[str, Metric], plan: Bootstrap) -> Summary:
    system = from_results(run.results, Request())
    name = system.headline.metric
    if name not in metrics:
        raise UserError(f"its headline metric {name!r} is not installed")
    falls = metrics[name].spec.higher_is_better
    used = {n: _at_a_gate(metrics[n]) for n in (name, ORACLES.get(name, name)) if n in metrics}
    (seeds,) = measure([system], used, (), plan)
    figures = over_seeds(seeds, plan)
    headline = Key("mean", system.headline_set, "", system.headline.attack, "headline")
    oracle = headline._replace(metric=ORACLES[name]) if name in ORACLES else None
    if system.recipes[0].protocol.equalise and oracle is None:
        oracle = headline._replace(test_set=headline.test_set + AS_DISTRIBUTED, metric=name)
    tests = [t.test.rows for t in system.trials if not t.test_set.endswith(AS_DISTRIBUTED)]
    return Summary(
        tidy(system, figures),
        headline,
        oracle,
        np.array([of_seed[headline].values for of_seed in seeds.values()]) * (-1 if falls else 1),
        falls,
        len(Population(tests)),
        _samples(system),
        float(np.mean(np.concatenate([rows["score"].isna() for rows in tests]))),
        system.scores.morphs,
        np.mean(list(map(_curve, tests)), axis=0),
        max(int(rows["species"].isna().value_counts().max()) for rows in tests),
        robustness_rows(system, run.results, metrics, Bootstrap(0)),
        control_rows(system, run.results, metrics, plan),
    )


def _at_a_gate(metric: Metric) -> Metric:
    """All of a board's figures count a non-response as its headline does: as a rejection."""
    if metric.spec.counts_non_responses:
        return metric
    return Metric(
        metric.spec, lambda on: metric.function(replace(on, test=on.test.rejecting_non_responses()))
    )


def by_attack(summary: Summary, metric: str) -> "pd.Series[float]":
    """A metric for each attack, as the mean over the folds that test it."""
    rows = summary.rows
    rows = rows[(rows["fold"] == "mean") & (rows["metric"] == metric)]
    rows = rows[~rows["test_set"].str.endswith(AS_DISTRIBUTED)]
    if summary.headline[1:4] == ("mean", "", "mean"):  # each attack is a test set
        rows = rows[rows["attack"] == "all"]
        return rows.set_index("test_set")["value"].dropna().sort_index()
    rows = rows[~rows["attack"].isin(RESERVED)]
    return rows.groupby("attack")["value"].mean().dropna()


def _curve(rows: pd.DataFrame) -> Values:
    """A non-response counts as a rejection, as in the headline."""
    scores, is_attack = rows["score"].fillna(np.inf).to_numpy(), rows["species"].notna().to_numpy()
    attacks, bona_fide = np.sort(scores[is_attack]), np.sort(scores[~is_attack])
    cuts = attacks[(CURVE * len(attacks)).astype(int)]
    return np.asarray(1 - np.searchsorted(bona_fide, cuts) / len(bona_fide))


def _samples(system: System) -> str:
    sets = set()
    for trial in system.trials:
        for part, scores in {"test": trial.test, "dev": trial.dev}.items():
            assert scores is not None
            species = scores.rows["species"].astype(object).fillna("")
            members = sorted(zip(row_keys(scores.rows).tolist(), species, strict=True))
            sets.add(digest([trial.fold, trial.test_set, part, members]))
    return digest(sorted(sets))
