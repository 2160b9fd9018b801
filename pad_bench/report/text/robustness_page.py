"""Lays out the outcome of `padbench robustness`, with one table for each leaderboard."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from pad_bench.audit.robustness_runs import RunRobustness
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.report.formats import Report
from pad_bench.report.page import Heading, Page
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.notes import heading
from pad_bench.report.text.treated_tables import robustness_tables


def robustness_report(runs: Sequence[RunRobustness], metrics: dict[str, Metric]) -> Report:
    tables: dict[Heading, dict[str, pd.DataFrame]] = defaultdict(dict)
    for run in runs:
        rows_by_label = tables[_title(run, runs)]
        label = run.recipe.label
        if label in rows_by_label:
            label += f" ({run.recipe.run_key[:6]})"
        rows_by_label[label] = run.rows.assign(label=label)

    formatter = CellFormatter(digits=1, morphs=False)
    page: Page = []
    for title, rows_by_label in tables.items():
        metric = next(iter(rows_by_label.values()))["metric"].iloc[0]
        higher_is_better = metrics[metric].spec.higher_is_better
        page.append(title)
        page += robustness_tables(rows_by_label, formatter, higher_is_better=higher_is_better)
    all_rows = [rows for rows_by_label in tables.values() for rows in rows_by_label.values()]
    return Report(pd.concat(all_rows, ignore_index=True), [*page, *formatter.legend()])


def _title(run: RunRobustness, all_runs: Sequence[RunRobustness]) -> Heading:
    recipe = run.recipe
    title = f"{recipe.protocol.name} (version {recipe.protocol.version}) on {recipe.dataset}"
    versions = {
        other.recipe.data_digest for other in all_runs if other.recipe.dataset == recipe.dataset
    }
    if len(versions) > 1:
        title += f", data {recipe.data_digest[:6]}"
    return heading(title, recipe.simulated, run.caveats, label=f"robustness {title}")
