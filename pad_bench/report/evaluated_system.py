"""Builds the report of `padbench evaluate`: the rates, their plots, the gaps and the gate."""

from pathlib import Path

import pandas as pd

from pad_bench.api import GateFailed, UserError
from pad_bench.console import note
from pad_bench.evaluation.counts import metrics_of_classes
from pad_bench.evaluation.estimate_table import Row
from pad_bench.evaluation.estimation import Bootstrap, measure, tabulate
from pad_bench.evaluation.fairness import Gap, find_gaps
from pad_bench.evaluation.means import average_over_seeds
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.requirements import Budgets, check_requirements
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.formats import Report
from pad_bench.report.text.gaps_table import gap_rows, gaps_section
from pad_bench.report.text.notes import stderr_warnings, system_heading
from pad_bench.report.text.requirements_table import (
    failures,
    requirement_rows,
    requirements_section,
)
from pad_bench.report.text.run_details import run_details_page
from pad_bench.report.text.scores_page import scores_page
from pad_bench.report.text.tuning_tables import with_tuning_rows


def evaluation_report(
    system: SystemScores,
    metrics: dict[str, Metric],
    by: list[str],
    bootstrap: Bootstrap,
    budgets: Budgets,
    plots: dict[str, Path],
) -> Report:
    """Measure a system and draw its plots. Raises `GateFailed` unless it meets the budgets."""
    metrics = metrics_of_classes(metrics, system.first_test_file.classes)
    (by_seed,) = measure([system], metrics, by, bootstrap)
    table = tabulate(system, average_over_seeds(by_seed))
    gaps = find_gaps(system, by)
    checks = check_requirements(system, table, budgets, metrics, bootstrap)
    _write_plots(system, gaps, plots)
    for warning in stderr_warnings(system, table):
        note(warning)

    if system.recipes:
        page = run_details_page(system, table, by_seed, metrics)
    else:
        page = scores_page(system, table, metrics)
    if answers := [*gaps_section(system, gaps), *requirements_section(system, checks)]:
        page += [system_heading(system).continued("What these rates show:", "verdicts"), *answers]
    rows = with_tuning_rows(table.to_frame(), system)
    report = Report(
        _with_rows(rows, gap_rows(system, gaps) + requirement_rows(system, checks)), page
    )
    if unmet := failures(system, checks):
        raise GateFailed(f"Gate failed: {' '.join(unmet)}", report)
    return report


def _with_rows(rows: pd.DataFrame, further: list[Row]) -> pd.DataFrame:
    """Append rows that have other columns. Counts stay whole numbers, even where they are empty."""
    if not further:
        return rows
    joined = pd.DataFrame([*rows.to_dict("records"), *further])
    counts = [*rows.select_dtypes("Int64"), *joined.filter(["people", "people_needed"])]
    return joined.astype(dict.fromkeys(counts, "Int64"))


def _write_plots(system: SystemScores, gaps: list[Gap], plots: dict[str, Path]) -> None:
    if not plots:
        return
    # Imported late, because matplotlib is slow.
    from pad_bench.report.plots.fairness import write_fairness_plot
    from pad_bench.report.plots.scores import write_plot

    if plots.keys() & {"det", "roc"} and len(system.first_test_file.classes) == 1:
        raise UserError("A DET or ROC curve needs both classes. Use --histogram instead.")
    for kind, file in plots.items():
        if kind == "fairness":
            write_fairness_plot(system, gaps, file)
        else:
            write_plot(kind, system, file)
