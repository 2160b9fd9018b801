"""A run's figures on its treated test sets, at the thresholds that it had before."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from pad_bench.analysis.figures import Bootstrap, figure_rows
from pad_bench.analysis.metric_set import Metric
from pad_bench.analysis.system import System, stored_test
from pad_bench.results.store import Result
from pad_bench.results.treated import Kind, read_treated
from pad_bench.splits.protocol import AS_DISTRIBUTED

UNTREATED = "none"
LEAST_AUC = 0.55
"""Below it a detector has no result for a control to reproduce."""


def treated_systems(
    system: System, results: Sequence[Result], kind: Kind
) -> Iterator[tuple[str, System]]:
    """The system as it is, and then under each treatment: of the seeds that have them."""
    jobs = {
        (result.record.recipe.fold, result.record.recipe.seed): (result.folder / kind, index)
        for result in results
        if (index := read_treated(result, kind))
    }
    whole = [t for t in system.trials if all((fold, t.seed) in jobs for fold in system.folds)]
    indexes = [jobs[trial.fold, trial.seed][1] for trial in whole]
    if len({index.settings for index in indexes}) != 1:
        return
    system = replace(system, trials=whole)
    yield UNTREATED, system
    for treatment in indexes[0].files:
        trials = []
        for trial in system.trials:
            folder, index = jobs[trial.fold, trial.seed]
            if name := index.files[treatment].get(trial.test_set):
                trials.append(replace(trial, test=stored_test(folder / name)))
        yield treatment, replace(system, trials=trials)


def robustness_rows(
    system: System, results: Sequence[Result], metrics: dict[str, Metric], plan: Bootstrap
) -> pd.DataFrame:
    """The headline under each treatment; ACER instead, if that needs no threshold."""
    name = system.headline.metric
    name = name if metrics[name].spec.needs == "threshold" else "acer"
    system = replace(system, headline=system.headline.model_copy(update={"metric": name}))
    tables = []
    for treatment, treated in treated_systems(system, results, "robustness"):
        rows = figure_rows(treated, {name: metrics[name]}, (), plan)
        last = rows[(rows["metric"] == "headline") & (rows["test_set"] == system.headline_set)]
        last = last[last["fold"] == "mean"] if "mean" in set(last["fold"]) else last
        tables.append(last.assign(treatment=treatment, metric=name))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def control_rows(
    system: System, results: Sequence[Result], metrics: dict[str, Metric], plan: Bootstrap
) -> pd.DataFrame:
    """AUC and EER of each attack and its control, and the share of the AUC that is reproduced."""
    system = replace(system, headline=system.headline.model_copy(update={"metric": "eer"}))
    used = {name: metrics[name] for name in ("auc", "eer")}
    tables = [
        figure_rows(s, used, (), plan) for _, s in treated_systems(system, results, "control")
    ]
    if not tables:
        return pd.DataFrame()
    real, rows = (
        table[table["metric"].isin(used) & (table["attack"] != "all")] for table in tables
    )
    place = ["fold", "test_set", "attack", "metric"]
    rows = rows.merge(real[[*place, "value"]], on=place, suffixes=("", "_attack"))
    rows = rows[rows["fold"] == "mean"] if "mean" in set(rows["fold"]) else rows
    works = (rows["metric"] == "auc") & (rows["value_attack"] >= LEAST_AUC)
    share = ((rows["value"] - 0.5) / (rows["value_attack"] - 0.5)).clip(0, 1).where(works)
    equalised = bool(system.recipes[0].protocol.equalise) & ~rows["test_set"].str.endswith(
        AS_DISTRIBUTED
    )
    return rows.assign(reproduced=share, equalised=equalised).reset_index(drop=True)
