"""A run's figures on its treated test sets, at the thresholds that it had before."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.estimation import Bootstrap, estimate_table
from pad_bench.evaluation.keys import Over
from pad_bench.evaluation.loading import read_stored_scores
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import SystemScores
from pad_bench.results.store import StoredJob
from pad_bench.results.treated import Kind, read_treated

UNTREATED = "none"
MIN_AUC = 0.55
"""Below it a detector has no result for a control to reproduce."""


def treated_systems(
    system: SystemScores, results: Sequence[StoredJob], kind: Kind
) -> Iterator[tuple[str, SystemScores]]:
    """The system as it is, and then under each treatment: of the seeds that have them."""
    jobs = {
        (result.record.recipe.fold, result.record.recipe.seed): (result.folder / kind, index)
        for result in results
        if (index := read_treated(result, kind))
    }
    whole = [t for t in system.test_sets if all((fold, t.seed) in jobs for fold in system.folds)]
    indexes = [jobs[trial.fold, trial.seed][1] for trial in whole]
    if len({index.settings for index in indexes}) != 1:
        return
    system = replace(system, test_sets=whole)
    yield UNTREATED, system
    for treatment in indexes[0].files:
        test_sets = []
        for trial in system.test_sets:
            folder, index = jobs[trial.fold, trial.seed]
            if name := index.files[treatment].get(trial.stored_name):
                test_sets.append(replace(trial, test=read_stored_scores(folder / name)))
        yield treatment, replace(system, test_sets=test_sets)


def robustness_rows(
    system: SystemScores, results: Sequence[StoredJob], metrics: dict[str, Metric], plan: Bootstrap
) -> pd.DataFrame:
    """The headline under each treatment; ACER instead, if that needs no threshold."""
    name = system.headline.metric
    name = name if metrics[name].spec.needs == "threshold" else "acer"
    frames = []
    for treatment, treated in treated_systems(system.ranked_by(name), results, "robustness"):
        table = estimate_table(treated, {name: metrics[name]}, (), plan)
        keys = [replace(table.headline.key, fold=fold) for fold in table.summary_folds()]
        frames.append(table.only(keys).frame().assign(treatment=treatment, metric=name))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def control_table_of(
    system: SystemScores, results: Sequence[StoredJob], metrics: dict[str, Metric], plan: Bootstrap
) -> EstimateTable | None:
    """The AUC and EER of each attack's control, with the attack's own and the share reproduced."""
    used = {name: metrics[name] for name in ("auc", "eer")}
    treated = treated_systems(system.ranked_by("eer"), results, "control")
    tables = [estimate_table(each, used, (), plan) for _, each in treated]
    if not tables:
        return None
    attacks, controls = tables
    table, folds = EstimateTable(controls.headline), controls.summary_folds()
    for key, row in controls.items():
        attack = attacks.row(key)
        if not attack or key.metric not in used or key.attack is Over.ALL or key.fold not in folds:
            continue
        reproduced = math.nan
        if key.metric == "auc" and attack["value"] >= MIN_AUC:
            reproduced = min(max((row["value"] - 0.5) / (attack["value"] - 0.5), 0), 1)
        equalised = system.recipes[0].protocol.equalise is not None and not key.as_distributed
        beside = {"value_attack": attack["value"], "reproduced": reproduced, "equalised": equalised}
        table.add(key, row, beside)
    return table
