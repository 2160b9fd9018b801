"""Lays out one score file's figures for people."""

import pandas as pd

from pad_bench.analysis.system import System
from pad_bench.analysis.units import subjects
from pad_bench.report import notes
from pad_bench.report.cells import Row, Sheet, ratio
from pad_bench.report.formats import Page, Table

FOLD = "all"
COLUMNS = ["%", "95% interval", "attacks\naccepted", "bona fide\nrejected"]
# The metrics that have a place of their own, or none.
PLACED = {
    *("apcer", "apcer-pooled", "bpcer", "acer", "hter", "acer-dev-eer", "acer-oracle"),
    *("eer", "auc", "apnrr", "apnrr-worst", "bpnrr", "headline"),
}


def scores_page(system: System, rows: pd.DataFrame) -> Page:
    sheet = Sheet(rows, digits=2, morphs=system.scores.morphs)
    page: Page = [f"{notes.identity(system)}\n{_size(system)}"]
    origin = notes.threshold_origin(system)
    if fixed := sheet.row(FOLD, "all", "bpcer"):
        side = "at or above" if system.scores.higher_means == "attack" else "below"
        page.append(f"{origin}\nA score {side} {fixed['threshold']!r} is called an attack.")
        page.append(_threshold_table(system, sheet))
    else:
        page.append(origin)
    page += ["On the curve, each at its own oracle threshold:", _curve_table(sheet)]
    if len(sheet.species(FOLD)) > 1:
        caption = "Each species against all bona fide samples, with BPCER at three APCERs:"
        page += [sheet.term(caption), _species_table(sheet)]
    if sheet.groups():
        page += ["By group:", group_table(sheet, FOLD)]
    page.append(_non_response_table(sheet))
    method = notes.interval_method([system], rows)
    return [*page, "\n".join([method, *sheet.legend(), *notes.cautions(system)])]


def _size(system: System) -> str:
    rows = system.scores.rows
    attacks, people = int(rows["species"].notna().sum()), len(subjects(rows))
    kind = "morphs" if system.scores.morphs else "attacks"
    size = f"{len(rows):,} {system.level}s: {len(rows) - attacks:,} bona fide, {attacks:,} {kind}"
    return size + f"; {people:,} subjects" * bool(people)


def _line(sheet: Sheet, label: str, row: Row | None) -> list[str]:
    assert row is not None
    attacks = ratio(row["attack_errors"], row["attacks"])
    bona_fide = ratio(row["bona_fide_errors"], row["bona_fide"])
    return [
        label,
        sheet.value(row),
        sheet.interval(row),
        "" if row["metric"] == "bpcer" else attacks,
        "" if row["metric"] in ("apcer", "apcer-pooled") else bona_fide,
    ]


def _threshold_table(system: System, sheet: Sheet) -> Table:
    def whole(label: str, metric: str) -> list[str]:
        return _line(sheet, sheet.term(label), sheet.row(FOLD, "all", metric))

    species, apcer = sheet.species(FOLD), sheet.term("APCER")
    lines = [whole("APCER", "apcer")]
    sections = [lines]
    if len(species) > 1:
        sections.insert(
            0, [_line(sheet, f"{apcer} {s}", sheet.row(FOLD, s, "apcer")) for s in species]
        )
        lines[0][0] += f" worst\n({(sheet.row(FOLD, 'all', 'apcer') or {})['worst_attack']})"
        lines.append(whole("APCER pooled", "apcer-pooled"))
    lines += [whole("BPCER", "bpcer"), whole("ACER", "acer"), whole("HTER", "hter")]
    if system.scores.rows["score"].isna().any():
        lines.append(whole("ACER, non-responses\nrejected", "headline"))
    return Table(["at that threshold", *COLUMNS], sections)


def _curve_table(sheet: Sheet) -> Table:
    others = [metric for metric in sheet.metrics() if metric not in PLACED]
    if len(sheet.species(FOLD)) == 1:
        others = [metric for metric in others if "-pooled" not in metric]
    families = dict.fromkeys(metric.partition("=")[0] for metric in others)
    budgets = [
        sorted((m for m in others if m.partition("=")[0] == family), key=_budget)
        for family in families
    ]
    sections = [
        [_line(sheet, _title(sheet, metric), sheet.row(FOLD, "all", metric)) for metric in metrics]
        for metrics in [["eer", "auc", "acer-oracle"], *budgets]
    ]
    return Table(["figure", *COLUMNS], sections)


def _budget(metric: str) -> float:
    return float(metric.partition("=")[2] or 0)


def _title(sheet: Sheet, metric: str) -> str:
    return "least ACER (optimistic)" if metric == "acer-oracle" else sheet.title(metric)


def _species_table(sheet: Sheet) -> Table:
    metrics = ["eer", "auc", "bpcer@apcer=1", "bpcer@apcer=5", "bpcer@apcer=10"]

    def line(attack: str) -> list[str]:
        rows = [sheet.row(FOLD, attack, metric) for metric in metrics]
        return [attack, sheet.value(rows[0]), sheet.interval(rows[0]), *map(sheet.value, rows[1:])]

    sections = [list(map(line, sheet.species(FOLD))), [line("mean")]]
    return Table(["attack", "D-EER", "95% interval", "AUC", "1%", "5%", "10%"], sections)


def group_table(sheet: Sheet, fold: str, attack: str = "all") -> Table:
    """A section for each metric, so that groups stand above each other."""
    sections = []
    for metric in ("apcer", "bpcer", "acer", "eer"):
        rows = {group: sheet.row(fold, attack, metric, group) for group in sheet.groups()}
        lines = [["", *_line(sheet, group, row)] for group, row in rows.items() if row]
        if lines:
            lines[0][0] = sheet.title(metric)
            sections.append(lines)
    return Table(["", "group", *COLUMNS], sections, text_columns=2)


def _non_response_table(sheet: Sheet) -> Table:
    def line(label: str, attack: str, metric: str) -> list[str]:
        row = sheet.row(FOLD, attack, metric) or {}
        silent, scored = row["attack_non_responses"], row["attacks"]
        if metric == "bpnrr":
            silent, scored = row["bona_fide_non_responses"], row["bona_fide"]
        return [label, sheet.value(row), sheet.interval(row), ratio(silent, silent + scored)]

    species = [s for s in sheet.species(FOLD) if (sheet.row(FOLD, s, "apnrr") or {})["value"]]
    lines = [
        line(f"APNRR {name}", name, "apnrr") for name in species if len(sheet.species(FOLD)) > 1
    ]
    lines += [line("APNRR", "all", "apnrr"), line("BPNRR", "all", "bpnrr")]
    return Table(["no response", *COLUMNS[:2], "samples"], [lines])
