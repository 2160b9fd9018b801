"""Builds the report of `padbench evaluate`: the rates, their plots, the gaps and the verdicts."""

import math
from pathlib import Path

import pandas as pd

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.evaluation.estimate_table import Row
from pad_bench.evaluation.evaluated import EvaluatedSystem
from pad_bench.evaluation.fairness import Gap
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.formats import Report
from pad_bench.report.page import Page, hint
from pad_bench.report.text.answers import system_answer, system_headline
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.gaps_table import gap_rows, gaps_section
from pad_bench.report.text.notes import stderr_warnings, system_heading
from pad_bench.report.text.requirements_table import (
    requirement_rows,
    requirements_section,
)
from pad_bench.report.text.run_details import run_details_page
from pad_bench.report.text.scores_page import scores_page
from pad_bench.report.text.tuning_tables import with_tuning_rows


def evaluation_report(evaluated: EvaluatedSystem, plots: dict[str, Path]) -> Report:
    """Lay out a system's results and draw its plots."""
    system, table, gaps, checks = (
        evaluated.system,
        evaluated.table,
        evaluated.gaps,
        evaluated.checks,
    )
    _write_plots(system, gaps, plots)
    for warning in stderr_warnings(system, table):
        note(warning)

    heading = system_heading(system)
    if system.recipes:
        details = run_details_page(system, table, evaluated.by_seed, evaluated.metrics)
    else:
        details = scores_page(system, table, evaluated.metrics)
    verdicts = [*requirements_section(system, checks), *gaps_section(system, gaps)]
    if verdicts:  # a paper has each table's notes below it, and these tables share none
        details = [*verdicts, heading.continued("The rates in detail:", "details"), *details]
    page: Page = [heading, *details]
    if answer := _answer(evaluated):
        page.insert(1, hint(answer))
    rows = with_tuning_rows(table.to_frame(), system)
    further_rows = gap_rows(system, gaps) + requirement_rows(system, checks)
    return Report(_with_rows(rows, further_rows), page)


def _answer(evaluated: EvaluatedSystem) -> str:
    system = evaluated.system
    digits = 1 if system.recipes else 2  # as in the table that follows
    formatter = CellFormatter(digits, morphs=system.first_test_file.morphs)
    sentences = list(
        system_answer(evaluated, formatter, has_warnings=bool(system_heading(system).warnings))
    )
    if not system.recipes:  # a run's page opens with its headline anyway
        sentences.append(system_headline(evaluated, formatter))
    return " ".join(sentences)


def _with_rows(rows: pd.DataFrame, further: list[Row]) -> pd.DataFrame:
    """Append rows that have other columns. Counts stay whole numbers, even where they are empty."""
    if not further:
        return rows
    columns = {name: values.astype(object).tolist() for name, values in rows.items()}
    for name in dict.fromkeys([*columns, *(name for row in further for name in row)]):
        earlier = columns.get(name) or [math.nan] * len(rows)
        columns[name] = earlier + [row.get(name, math.nan) for row in further]
    joined = pd.DataFrame(columns)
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
