"""What a leaderboard says of one run."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pad_bench.api import UserError
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.estimation import Bootstrap, measure, over_seeds, table_of
from pad_bench.evaluation.keys import EstimateKey
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.treated import control_table_of, robustness_rows
from pad_bench.evaluation.units import UnitIndex
from pad_bench.metrics import Values
from pad_bench.metrics.curves import DetCurve
from pad_bench.metrics.differences import Resampled
from pad_bench.results.runs import StoredRun
from pad_bench.scores.reading import row_keys
from pad_bench.storage import digest

ORACLES = {"acer": "acer-oracle", "hter": "eer"}
"""For a headline at a fixed threshold, the figure that papers tune on the test scores."""
CURVE = ndtr(np.linspace(-3.7, 2.1, 240))


@dataclass
class LeaderboardEntry:
    run: StoredRun
    label: str
    set_apart: str = ""
    """Why it is not compared with the others."""
    rank: int | None = None
    """Also None if the board tells no two detectors apart."""
    beats_floor: bool | None = None
    summary: "RunSummary | None" = None

    @property
    def is_floor(self) -> bool:
        return self.run.recipe.role == "floor"


@dataclass(frozen=True)
class RunSummary:
    table: EstimateTable
    """The headline's metric and its oracle. Every figure counts a non-response as a rejection."""
    papers_key: EstimateKey | None
    """The figure that papers print in the headline's place: its oracle, or that as distributed."""
    resampled: Resampled
    """The headline, signed so that lower is better."""
    caveats: list[str]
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
    control: EstimateTable | None

    @property
    def signed(self) -> float:
        return float(self.resampled.values[0, 0])


class Costs(NamedTuple):
    parameters: int | None
    training_seconds: float | None
    """The mean of a job."""
    frames_per_second: float | None
    device: str


def costs(entry: LeaderboardEntry) -> Costs:
    records = [result.record for result in entry.run.jobs]
    frames = sum(record.scored_frames or 0 for record in records)
    seconds = sum(record.seconds.get("score", 0) for record in records)
    fits = [record.seconds.get("fit", 0) for record in records]
    return Costs(
        records[0].parameters,
        None if entry.run.recipe.learning == "frozen" or not seconds else float(np.mean(fits)),
        frames / seconds if frames and seconds else None,
        " and ".join(sorted({record.device for record in records})),
    )


def summarise(run: StoredRun, metrics: dict[str, Metric], plan: Bootstrap) -> RunSummary:
    system = load_run_scores(run.jobs, EvaluationOptions())
    name = system.headline.metric
    if name not in metrics:
        raise UserError(f"its headline metric {name!r} is not installed")
    higher_is_better = metrics[name].spec.higher_is_better
    used = {n: metrics[n] for n in (name, ORACLES.get(name, name)) if n in metrics}
    (by_seed,) = measure([replace(system, rejects_non_responses=True)], used, (), plan)
    estimates, headline = over_seeds(by_seed), system.headline_key
    papers_key = None
    if name in ORACLES:
        papers_key = replace(headline, metric=ORACLES[name])
    elif system.recipes[0].protocol.equalise:
        papers_key = replace(headline, metric=name, as_distributed=True)
    tests = [trial.test.rows for trial in system.ranked_test_sets]
    return RunSummary(
        table=table_of(system, estimates),
        papers_key=papers_key,
        resampled=estimates[headline].resampled(-1 if higher_is_better else 1),
        caveats=caveats_of(system),
        higher_is_better=higher_is_better,
        units=len(UnitIndex(tests)),
        samples=_samples(system),
        non_responses=float(np.mean(np.concatenate([rows["score"].isna() for rows in tests]))),
        morphs=system.scores.morphs,
        curve=np.mean(list(map(_curve, tests)), axis=0),
        largest_class=max(int(rows["species"].isna().value_counts().max()) for rows in tests),
        robustness=robustness_rows(system, run.jobs, metrics, Bootstrap(0)),
        control=control_table_of(system, run.jobs, metrics, plan),
    )


def by_attack(summary: RunSummary) -> "pd.Series[float]":
    """The headline's metric for each attack, as the mean over the folds that test it."""
    table = summary.table
    rows = {name: table.row(key, table.headline.metric) for name, key in table.attacks().items()}
    return pd.Series(
        {name: row["value"] for name, row in rows.items() if row}, dtype=float
    ).dropna()


def _curve(rows: pd.DataFrame) -> Values:
    """A non-response counts as a rejection, as in the headline."""
    scores, is_attack = rows["score"].fillna(np.inf).to_numpy(), rows["species"].notna().to_numpy()
    return DetCurve(scores[~is_attack], scores[is_attack]).bpcer_at(CURVE)


def _samples(system: SystemScores) -> str:
    sets = set()
    for trial in system.test_sets:
        for part, scores in {"test": trial.test, "dev": trial.dev}.items():
            assert scores is not None
            species = scores.rows["species"].astype(object).fillna("")
            members = sorted(zip(row_keys(scores.rows).tolist(), species, strict=True))
            sets.add(digest([trial.fold, trial.stored_name, part, members]))
    return digest(sorted(sets))
