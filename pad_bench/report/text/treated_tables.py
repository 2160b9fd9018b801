"""The tables of the robustness test and of the no-attack control."""

import math
from collections.abc import Mapping

import pandas as pd

from pad_bench.console import wrap
from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.keys import EstimateKey, Over, tidy_name
from pad_bench.report.formats import Page, Table
from pad_bench.report.text.cells import CellFormatter

SIDE_BY_SIDE = 5
ARTEFACT = 0.5
"""From this share on, the control is said to account for a result."""


def robustness_tables(
    runs: Mapping[str, pd.DataFrame], formatter: CellFormatter, most: int = SIDE_BY_SIDE
) -> Page:
    """Treatments by detector. A single detector gets its intervals."""
    metric = next(iter(runs.values()))["metric"].iloc[0]
    page: Page = [
        f"Robustness: {formatter.title(metric)} in %, with both classes changed and the threshold kept."
    ]
    columns = {}
    for label, rows in runs.items():
        for fold, part in rows.groupby("fold", sort=False):
            name = label if fold == Over.MEAN.value else f"{label}, {fold}"
            columns[wrap(name, 10)] = {row["treatment"]: row for row in part.to_dict("records")}
    names = list(columns)
    treatments = list(dict.fromkeys(t for column in columns.values() for t in column))
    for start in range(0, len(names), most):
        shown = names[start : start + most]
        lines = [
            [t, *(formatter.value(columns[name].get(t)) for name in shown)] for t in treatments
        ]
        if len(names) == 1 and pd.notna(columns[names[0]][treatments[0]]["low"]):
            lines = [[*line, formatter.interval(columns[names[0]][line[0]])] for line in lines]
            shown = [*shown, "interval"]
        page.append(Table(["change", *shown], [lines]))
    return page


def control_table(table: EstimateTable, formatter: CellFormatter) -> Page:
    sections: dict[bool, list[list[str]]] = {}
    for key, auc in sorted(table.items(), key=_order):
        if key.metric == "auc" and (eer := table.row(key, "eer")):
            share = "-" if math.isnan(auc["reproduced"]) else f"{100 * auc['reproduced']:.0f}"
            cells = [
                formatter.percent(auc["value_attack"]),
                formatter.value(auc),
                formatter.short_interval(auc),
            ]
            cells += [formatter.percent(eer["value_attack"]), formatter.value(eer), share]
            sections.setdefault(auc["equalised"], []).append([wrap(_name(key, auc), 22), *cells])
    header = [
        "\nattack",
        "\nAUC",
        "control\nAUC",
        "\ninterval",
        "\nEER",
        "control\nEER",
        "repro-\nduced",
    ]
    verdict = "The control accounts for no result."
    if accounted := artefacts(table):
        verdict = (
            f"ARTEFACT: with no attack at all, the control reproduces half or more of the result "
            f"on: {'; '.join(accounted)}."
        )
    return [
        "No-attack control, in %: bona fide samples, resampled and encoded as each attack set was. "
        "Reproduced is the control's share of the AUC above 50%.",
        Table(header, list(sections.values())),
        verdict,
    ]


def artefacts(table: EstimateTable) -> list[str]:
    """The attacks whose result the control accounts for."""
    return [
        _name(key, row)
        for key, row in table.items()
        if isinstance(key.attack, str) and row["reproduced"] >= ARTEFACT and row["low"] > 0.5
    ]


def _order(item: tuple[EstimateKey, Row]) -> tuple[bool, str, bool, str, str]:
    key, row = item
    is_mean = isinstance(key.attack, Over)
    return row["equalised"], row["fold"], is_mean, row["test_set"], row["attack"]


def _name(key: EstimateKey, row: Row) -> str:
    test_set, attack = tidy_name(key.test_set), tidy_name(key.attack)
    parts = [key.fold] if isinstance(key.fold, str) else []
    if test_set not in ("test", attack):
        parts.append(test_set)
    if not test_set.endswith(f"/{attack}"):
        parts.append(attack)
    if row["equalised"]:
        parts.append("equalised")
    return ", ".join(parts)
