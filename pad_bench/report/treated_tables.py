"""The tables of the robustness test and of the no-attack control."""

from collections.abc import Mapping

import pandas as pd

from pad_bench.console import wrap
from pad_bench.data.words import RESERVED
from pad_bench.report.cells import Row, Sheet
from pad_bench.report.formats import Page, Table
from pad_bench.splits.protocol import AS_DISTRIBUTED

SIDE_BY_SIDE = 5
ARTEFACT = 0.5
"""From this share on, the control is said to account for a result."""


def robustness_tables(
    runs: Mapping[str, pd.DataFrame], sheet: Sheet, most: int = SIDE_BY_SIDE
) -> Page:
    """Treatments by detector. A single detector gets its intervals."""
    metric = next(iter(runs.values()))["metric"].iloc[0]
    page: Page = [
        f"Robustness: {sheet.title(metric)} in %, with both classes changed and the threshold kept."
    ]
    columns = {}
    for label, rows in runs.items():
        for fold, part in rows.groupby("fold", sort=False):
            name = label if fold == "mean" else f"{label}, {fold}"
            columns[wrap(name, 10)] = {row["treatment"]: row for row in part.to_dict("records")}
    names = list(columns)
    treatments = list(dict.fromkeys(t for column in columns.values() for t in column))
    for start in range(0, len(names), most):
        shown = names[start : start + most]
        lines = [[t, *(sheet.value(columns[name].get(t)) for name in shown)] for t in treatments]
        if len(names) == 1 and pd.notna(columns[names[0]][treatments[0]]["low"]):
            lines = [[*line, sheet.interval(columns[names[0]][line[0]])] for line in lines]
            shown = [*shown, "interval"]
        page.append(Table(["change", *shown], [lines]))
    return page


def control_table(rows: pd.DataFrame, sheet: Sheet) -> Page:
    found = {
        (r["equalised"], r["fold"], r["test_set"], r["attack"], r["metric"]): r
        for r in rows.to_dict("records")
    }
    sections: dict[bool, list[list[str]]] = {}
    for (equalised, fold, test_set, attack, metric), auc in sorted(found.items(), key=_order):
        if metric == "auc":
            eer = found[equalised, fold, test_set, attack, "eer"]
            name = _name(auc)
            share = "-" if pd.isna(auc["reproduced"]) else f"{100 * auc['reproduced']:.0f}"
            cells = [
                sheet.percent(auc["value_attack"]),
                sheet.value(auc),
                sheet.interval(auc).replace(" to ", "-"),
            ]
            cells += [sheet.percent(eer["value_attack"]), sheet.value(eer), share]
            sections.setdefault(equalised, []).append([wrap(name, 22), *cells])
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
    if accounted := artefacts(rows):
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


def artefacts(rows: pd.DataFrame) -> list[str]:
    """The attacks whose result the control accounts for."""
    found = (r for r in rows.to_dict("records") if r["reproduced"] >= ARTEFACT and r["low"] > 0.5)
    return [_name(row) for row in found if row["attack"] not in RESERVED]


def _order(item: tuple[tuple[object, ...], object]) -> tuple[object, ...]:
    equalised, fold, test_set, attack, _ = item[0]
    return equalised, fold, str(attack).startswith("mean"), test_set, attack


def _name(row: Row) -> str:
    test_set, attack = row["test_set"].removesuffix(AS_DISTRIBUTED), row["attack"]
    place = [row["fold"]] * (row["fold"] != "mean") + [test_set] * (
        test_set not in ("test", attack)
    )
    place += [attack] * (not test_set.endswith(f"/{attack}"))
    return ", ".join(place + ["equalised"] * row["equalised"])
