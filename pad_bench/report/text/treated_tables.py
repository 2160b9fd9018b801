"""Lays out the two checks that score altered images: the robustness test and the control."""

import math
from collections.abc import Mapping

import pandas as pd

from pad_bench.console import wrap
from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.keys import Aggregate, EstimateKey, tidy_name
from pad_bench.report.page import Caption, Page, Table
from pad_bench.report.text.cells import CellFormatter, mark_best
from pad_bench.splits.protocol import BOTH_ROLES

MAX_RUNS_PER_TABLE = 5
"""The number of runs whose columns fit side by side in a terminal."""
RUN_LABEL_WIDTH = 10
ATTACK_LABEL_WIDTH = 22
MIN_ARTEFACT_SHARE = 0.5
"""A result is called an artefact if the control reproduces at least this share of it."""
CONTROL_HEADER = [
    "\nattack",
    "\nAUC",
    "control\nAUC",
    "\ninterval",
    "\nEER",
    "control\nEER",
    "repro-\nduced",
]


def robustness_tables(
    runs: Mapping[str, pd.DataFrame],
    formatter: CellFormatter,
    runs_per_table: int = MAX_RUNS_PER_TABLE,
    *,
    higher_is_better: bool,
) -> Page:
    """Lay out a line for each treatment, such as a grade of blur, and a column for each run.

    `runs` holds each run's tidy rows by its label. A single run also gets its intervals.
    """
    metric = next(iter(runs.values()))["metric"].iloc[0]
    caption = (
        f"Robustness: {formatter.metric_title(metric)} in %, with both classes changed and the "
        "threshold kept."
    )
    columns = _robustness_columns(runs)
    titles = list(columns)
    treatments = list(dict.fromkeys(name for column in columns.values() for name in column))
    first_column = columns[titles[0]]
    show_intervals = len(columns) == 1 and pd.notna(first_column[treatments[0]]["low"])

    cells_by_treatment = {}
    for treatment in treatments:
        cells = [formatter.value(column.get(treatment)) for column in columns.values()]
        cells_by_treatment[treatment] = cells
    # A column of one fold does not compete with the others.
    bold_note = ""
    if len(runs) > 1 and all(
        (rows["fold"] == Aggregate.MEAN.value).all() for rows in runs.values()
    ):
        bold_note = " The best value of each row is bold."
        for treatment, cells in cells_by_treatment.items():
            cells_by_treatment[treatment] = mark_best(cells, higher_is_better=higher_is_better)

    page: Page = [Caption(caption, in_paper=caption + bold_note)]
    for start in range(0, len(titles), runs_per_table):
        table_titles = titles[start : start + runs_per_table]
        header = ["change", *table_titles]
        if show_intervals:
            header.append("interval")
        lines = []
        for treatment in treatments:
            cells = cells_by_treatment[treatment][start : start + runs_per_table]
            if show_intervals:
                cells.append(formatter.interval(first_column[treatment]))
            lines.append([treatment, *cells])
        page.append(Table(header, [lines]))
    return page


def _robustness_columns(runs: Mapping[str, pd.DataFrame]) -> dict[str, dict[str, Row]]:
    """Return the tidy rows by column title, and then by treatment.

    A run that lacks a fold has no mean over folds, so each of its folds gets a column.
    """
    columns = {}
    for label, rows in runs.items():
        for fold, fold_rows in rows.groupby("fold", sort=False):
            title = label if fold == Aggregate.MEAN.value else f"{label}, {fold}"
            by_treatment = {row["treatment"]: row for row in fold_rows.to_dict("records")}
            columns[wrap(title, RUN_LABEL_WIDTH)] = by_treatment
    return columns


def control_section(table: EstimateTable, formatter: CellFormatter) -> Page:
    """Lay out each attack's AUC and EER next to those of its control, and give a verdict.

    In the rows of `table`, `value` is the control's result and `value_attack` the real attack's.
    """
    lines_by_equalised: dict[bool, list[list[str]]] = {}
    for key, auc in sorted(table.items(), key=_control_sort_key):
        if key.metric == "auc" and (eer := table.row(key, "eer")):
            share = "-" if math.isnan(auc["reproduced"]) else f"{100 * auc['reproduced']:.0f}"
            line = [
                wrap(_control_label(key, auc), ATTACK_LABEL_WIDTH),
                formatter.percent(auc["value_attack"]),
                formatter.value(auc),
                formatter.short_interval(auc),
                formatter.percent(eer["value_attack"]),
                formatter.value(eer),
                share,
            ]
            lines_by_equalised.setdefault(auc["equalised"], []).append(line)

    if attacks := attacks_explained_by_control(table):
        verdict = (
            "ARTEFACT: with no attack at all, the control reproduces half or more of the result "
            f"on: {'; '.join(attacks)}."
        )
    else:
        verdict = "The control explains none of these results."
    return [
        Caption(
            "No-attack control, in %: bona fide samples, resampled and encoded as each attack set "
            "was. Reproduced is the control's share of the AUC above 50%."
        ),
        Table(CONTROL_HEADER, list(lines_by_equalised.values())),
        verdict,
    ]


def attacks_explained_by_control(table: EstimateTable) -> list[str]:
    """Return the labels of the attacks whose result is largely reproduced by the control.

    The control's own AUC must also be significantly above chance.
    """
    labels = []
    for key, row in table.items():
        is_one_species = isinstance(key.attack, str)
        if is_one_species and row["reproduced"] >= MIN_ARTEFACT_SHARE and row["low"] > 0.5:
            labels.append(_control_label(key, row))
    return labels


def _control_sort_key(item: tuple[EstimateKey, Row]) -> tuple[bool, str, bool, str, str]:
    """Sort equalised results last, and within each fold the means after the species."""
    key, row = item
    is_mean = isinstance(key.attack, Aggregate)
    return row["equalised"], row["fold"], is_mean, row["test_set"], row["attack"]


def _control_label(key: EstimateKey, row: Row) -> str:
    """Name a row by its fold, test set and attack, leaving out the parts that add nothing."""
    test_set, attack = tidy_name(key.test_set), tidy_name(key.attack)
    parts = [key.fold] if isinstance(key.fold, str) else []
    if test_set not in ("test", BOTH_ROLES, attack):
        parts.append(test_set)
    if not test_set.endswith(f"/{attack}"):
        parts.append(attack)
    if row["equalised"]:
        parts.append("equalised")
    return ", ".join(parts)
