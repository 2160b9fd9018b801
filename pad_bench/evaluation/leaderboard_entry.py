"""Computes what a leaderboard shows about one run: its estimates, its DET curve and its costs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from pad_bench.api import MetricSpec, UserError
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.error_rates import RATE_METRICS, ErrorRates
from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.estimation import Bootstrap, measure, tabulate
from pad_bench.evaluation.keys import EstimateKey
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.means import average_over_seeds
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

ORACLE_BY_METRIC = {"acer": "acer-oracle", "hter": "eer"}
"""The counterpart of a metric at a fixed threshold that papers tune on the test scores."""
DET_CURVE_APCERS = np.array([NormalDist().cdf(z) for z in np.linspace(-3.7, 2.1, 240)])
"""The APCERs at which a DET curve is sampled: about 0.01% to 98%, evenly on a probit axis."""


@dataclass(eq=False)
class LeaderboardEntry:
    """One run's row on a leaderboard."""

    run: StoredRun
    label: str
    set_apart: str = ""
    """The reason why the run is not compared with the others. Empty if it is compared."""
    rank: int | None = None
    """The rank. None for the floor, for a run set apart, and if no two detectors differ clearly."""
    beaten_by: Sequence[str] = ()
    """The labels of the detectors that are significantly better."""
    beats_floor: bool | None = None
    """True if the run is significantly better than the floor. None if that was not tested."""
    summary: "RunSummary | None" = None
    """The run's results. None if they could not be computed, in which case it is set apart."""
    hidden: bool = False
    """True if `--only` leaves the row out. It still counts in the ranks of the others."""
    variants: int = 1
    """How many variants of the run's detector have been scored on these test sets."""
    variants_of_parts: dict[str, int] = field(default_factory=dict)
    """For a fused run: the same count for each part, by its label."""
    superseded_parts: Sequence[str] = ()
    """For a fused run: the labels of the parts that have a newer run."""

    @property
    def is_floor(self) -> bool:
        """True if the row is not a detector, but the best shortcut that an audit has found."""
        return self.run.recipe.role == "floor"


@dataclass(frozen=True)
class RunSummary:
    """The results of one run that a leaderboard shows and ranks by."""

    table: EstimateTable
    """The estimates of the metrics in `specs`, with non-responses as rejections."""
    rates: ErrorRates
    """The APCER and the BPCER, with non-responses as rejections."""
    specs: dict[str, MetricSpec]
    """The headline's metric, its oracle, and the metrics that the user has chosen, by name."""
    worst_species_metrics: set[str]
    """Those of the metrics whose value on several species is that of the worst one."""
    papers_key: EstimateKey | None
    """The key of the estimate that papers report instead of the headline, if there is one.

    That is the headline's oracle, or else its value on the images as distributed.
    """
    resampled: Resampled
    """The headline with its resamples, negated if necessary so that lower is better."""
    caveats: list[str]
    higher_is_better: bool
    units: int
    """The number of independent units, usually subjects, in all test sets together."""
    samples_digest: str
    """A digest of the samples in each dev and test set, with their labels."""
    non_response_share: float
    """The share of the test samples that have no score."""
    species_without_scores: list[str]
    """The species that have no score at all in some test set."""
    morphs: bool
    """True if all attacks are morphs."""
    curve: Values
    """The BPCER at each pooled APCER in `DET_CURVE_APCERS`, as the mean over all test sets."""
    largest_class: int
    """The largest number of samples that either class has in any test set."""
    robustness: pd.DataFrame
    """The tidy rows of the robustness test. Empty if that has not been run."""
    control: EstimateTable | None
    """The results of the control. None if that has not been run."""

    @property
    def headline_by_attack(self) -> dict[str, float]:
        return self.table.values_by_attack(self.table.headline.metric)

    @property
    def signed_headline(self) -> float:
        """The headline's value, negated if necessary so that lower is better."""
        return float(self.resampled.values[0, 0])


class Costs(NamedTuple):
    """The size and speed of a detector. A field is None if it is unknown or does not apply."""

    parameters: int | None
    training_seconds: float | None
    """The duration of one training, as the mean over the run's jobs."""
    frames_per_second: float | None
    """The rate of scoring."""
    device: str
    """The device or devices on which the times were measured."""


def costs(entry: LeaderboardEntry) -> Costs:
    """Return the size and speed of an entry's detector, from the records of its jobs."""
    records = [job.record for job in entry.run.jobs]
    scored_frames = sum(record.scored_frames or 0 for record in records)
    scoring_seconds = sum(record.seconds.get("score", 0) for record in records)
    training_seconds = None
    if scoring_seconds and entry.run.recipe.learning != "frozen":
        training_seconds = float(np.mean([record.seconds.get("fit", 0) for record in records]))
    frames_per_second = None
    if scoring_seconds and scored_frames:
        frames_per_second = scored_frames / scoring_seconds
    devices = " and ".join(sorted({record.device for record in records}))
    return Costs(records[0].parameters, training_seconds, frames_per_second, devices)


def summarise(
    run: StoredRun, metrics: dict[str, Metric], bootstrap: Bootstrap, chosen: Sequence[str] = ()
) -> RunSummary:
    """Evaluate a stored run for a leaderboard. `chosen` names further metrics to measure."""
    system = load_run_scores(run.jobs, EvaluationOptions())
    metric = system.headline.metric
    if metric not in metrics:
        raise UserError(f"its headline metric {metric!r} is not installed")
    higher_is_better = metrics[metric].spec.higher_is_better
    needed_metrics = {metric: metrics[metric]}
    oracle = ORACLE_BY_METRIC.get(metric)
    if oracle is not None and oracle in metrics:
        needed_metrics[oracle] = metrics[oracle]
    needed_metrics |= {name: metrics[name] for name in chosen}

    rejecting_system = replace(system, rejects_non_responses=True)
    (by_seed,) = measure([rejecting_system], needed_metrics, (), bootstrap)
    estimates = average_over_seeds(by_seed)
    test_rows = [scored.test.rows for scored in system.ranked_test_sets]
    lacks_score = np.concatenate([rows["score"].isna() for rows in test_rows])
    return RunSummary(
        table=tabulate(system, estimates),
        rates=_error_rates(rejecting_system, metrics),
        specs={name: needed.spec for name, needed in needed_metrics.items()},
        worst_species_metrics={
            key.metric for key, estimate in estimates.items() if estimate.is_of_worst_species
        },
        papers_key=_papers_key(system),
        resampled=estimates[system.headline_key].for_paired_test(-1 if higher_is_better else 1),
        caveats=caveats_of(system),
        higher_is_better=higher_is_better,
        units=len(UnitIndex(test_rows)),
        samples_digest=_samples_digest(system),
        non_response_share=float(np.mean(lacks_score)),
        species_without_scores=sorted(
            {name for each in system.ranked_test_sets for name in each.species_without_scores}
        ),
        morphs=system.first_test_file.morphs,
        curve=np.mean([_det_curve(rows) for rows in test_rows], axis=0),
        largest_class=max(int(rows["species"].isna().value_counts().max()) for rows in test_rows),
        robustness=robustness_rows(system, run.jobs, metrics, Bootstrap(resamples=0)),
        control=control_table_of(system, run.jobs, metrics, bootstrap),
    )


def _error_rates(system: SystemScores, metrics: dict[str, Metric]) -> ErrorRates:
    """Measure the plain rates, whose intervals need no bootstrap."""
    needed = {name: metrics[name] for name in (*RATE_METRICS, system.headline.metric)}
    (by_seed,) = measure([system], needed, (), Bootstrap(resamples=0))
    return ErrorRates.of(system, by_seed, tabulate(system, average_over_seeds(by_seed)))


def _papers_key(system: SystemScores) -> EstimateKey | None:
    """Return the key of the estimate that papers report instead of the headline, if any."""
    metric = system.headline.metric
    if metric in ORACLE_BY_METRIC:
        return replace(system.headline_key, metric=ORACLE_BY_METRIC[metric])
    if system.recipes[0].protocol.equalise:
        return replace(system.headline_key, metric=metric, as_distributed=True)
    return None


def _det_curve(rows: pd.DataFrame) -> Values:
    """Return the BPCER at each of `DET_CURVE_APCERS`. A non-response counts as a rejection."""
    scores = rows["score"].fillna(np.inf).to_numpy()
    is_attack = rows["species"].notna().to_numpy()
    return DetCurve(scores[~is_attack], scores[is_attack]).bpcer_at(DET_CURVE_APCERS)


def _samples_digest(system: SystemScores) -> str:
    """Return a digest of each set's samples and labels. Their order and the seeds do not matter."""
    set_digests = set()
    for scored in system.test_sets:
        for split, score_file in {"test": scored.test, "dev": scored.dev}.items():
            if score_file is None:
                continue
            species = score_file.rows["species"].astype(object).fillna("")
            samples = sorted(zip(row_keys(score_file.rows).tolist(), species, strict=True))
            set_digests.add(digest([scored.fold, scored.stored_name, split, samples]))
    return digest(sorted(set_digests))
