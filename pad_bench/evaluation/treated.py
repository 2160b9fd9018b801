"""Evaluates a run on test sets that were altered and scored again, at its original thresholds.

Such an alteration is called a treatment. `padbench robustness` has many, such as blur and noise.
`padbench control` has one: it replaces the attacks with bona fide samples that have been given the
attacks' resolution and compression.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.estimation import Bootstrap, estimate_table
from pad_bench.evaluation.keys import Aggregate
from pad_bench.evaluation.loading import read_stored_scores
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import SystemScores
from pad_bench.results.store import StoredJob
from pad_bench.results.treated import Index, Kind, read_treated

UNTREATED = "none"
"""The name of the treatment that stands for the original scores."""
CHANCE_AUC = 0.5
MIN_AUC = 0.55
"""Below this AUC on the real attacks, a detector has no result for a control to reproduce."""


class _TreatedScores(NamedTuple):
    """The folder with one job's treated score files, and the index that lists them."""

    folder: Path
    file_index: Index


def robustness_rows(
    system: SystemScores,
    jobs: Sequence[StoredJob],
    metrics: dict[str, Metric],
    bootstrap: Bootstrap,
) -> pd.DataFrame:
    """Return tidy rows with the headline under each treatment, or no rows if none is stored.

    If the headline's metric does not use the fixed threshold, as EER does not, ACER replaces it.
    """
    metric = system.headline.metric
    if metrics[metric].spec.needs != "threshold":
        metric = "acer"
    frames = []
    for treatment, treated in _treated_systems(system.ranked_by(metric), jobs, "robustness"):
        table = estimate_table(treated, {metric: metrics[metric]}, (), bootstrap)
        keys = [replace(table.headline.key, fold=fold) for fold in table.summary_folds()]
        frames.append(table.only(keys).to_frame().assign(treatment=treatment, metric=metric))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def control_table_of(
    system: SystemScores,
    jobs: Sequence[StoredJob],
    metrics: dict[str, Metric],
    bootstrap: Bootstrap,
) -> EstimateTable | None:
    """Return the AUC and the EER of each attack's control, or None if no control is stored.

    Each row also has the value on the real attack, and for AUC the share that is reproduced.
    """
    auc_and_eer = {name: metrics[name] for name in ("auc", "eer")}
    tables = [
        estimate_table(treated, auc_and_eer, (), bootstrap)
        for _, treated in _treated_systems(system.ranked_by("eer"), jobs, "control")
    ]
    if not tables:
        return None
    real_attacks, controls = tables
    is_equalised = system.recipes[0].protocol.equalise is not None
    folds = controls.summary_folds()
    table = EstimateTable(controls.headline)
    for key, control_row in controls.items():
        if key.metric not in auc_and_eer or key.attack is Aggregate.ALL or key.fold not in folds:
            continue
        attack_row = real_attacks.row(key)
        if not attack_row:
            continue
        reproduced = math.nan
        if key.metric == "auc" and attack_row["value"] >= MIN_AUC:
            reproduced = _share_reproduced(control_row["value"], attack_row["value"])
        extra_columns = {
            "value_attack": attack_row["value"],
            "reproduced": reproduced,
            "equalised": is_equalised and not key.as_distributed,
        }
        table.add(key, control_row, extra_columns)
    return table


def _share_reproduced(control_auc: float, attack_auc: float) -> float:
    """Return the control's AUC above chance as a share of the real attack's, within 0 to 1."""
    share = (control_auc - CHANCE_AUC) / (attack_auc - CHANCE_AUC)
    return min(max(share, 0), 1)


def _treated_systems(
    system: SystemScores, jobs: Sequence[StoredJob], kind: Kind
) -> Iterator[tuple[str, SystemScores]]:
    """Yield the name of each treatment with the system's scores under it, `UNTREATED` first.

    Only the seeds that have treated scores on every fold are included. Nothing is yielded if there
    is no such seed, or if their jobs were treated with different settings.
    """
    treated_by_job = {}
    for job in jobs:
        if index := read_treated(job, kind):
            fold_and_seed = (job.recipe.fold, job.recipe.seed)
            treated_by_job[fold_and_seed] = _TreatedScores(job.folder / kind, index)
    originals = [
        scored
        for scored in system.test_sets
        if all((fold, scored.seed) in treated_by_job for fold in system.folds)
    ]
    indexes = [treated_by_job[scored.fold, scored.seed].file_index for scored in originals]
    if len({index.settings for index in indexes}) != 1:
        return

    if UNTREATED not in indexes[0].files:  # a run on older crops has had those scored again
        yield UNTREATED, replace(system, test_sets=originals)
    for treatment in indexes[0].files:
        test_sets = []
        for scored in originals:
            folder, index = treated_by_job[scored.fold, scored.seed]
            if file_name := index.files[treatment].get(scored.stored_name):
                test_sets.append(replace(scored, test=read_stored_scores(folder / file_name)))
        yield treatment, replace(system, test_sets=test_sets)
