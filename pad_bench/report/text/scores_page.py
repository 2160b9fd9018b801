"""Lays out one score file's figures for people."""

from dataclasses import replace

from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.keys import HEADLINE, EstimateKey, Over
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.units import subjects
from pad_bench.report.formats import Page, Table
from pad_bench.report.text import notes
from pad_bench.report.text.cells import CellFormatter, ratio

COLUMNS = ["%", "95% interval", "attacks\naccepted", "bona fide\nrejected"]
# The metrics that have a place of their own, or none.
PLACED = {
    *("apcer", "apcer-pooled", "bpcer", "acer", "hter", "acer-oracle"),
    *("eer", "auc", "apnrr", "apnrr-worst", "bpnrr", HEADLINE),
}


def scores_page(system: SystemScores, table: EstimateTable, metrics: dict[str, Metric]) -> Page:
    formatter = CellFormatter(digits=2, morphs=system.scores.morphs)
    page: Page = [f"{notes.identity(system)}\n{_size(system)}"]
    further: dict[str, list[str]] = {"threshold": [], "dev": [], "scores": []}
    for name in table.metrics():
        if name not in PLACED:
            further[metrics[name].spec.needs].append(name)
    origin = notes.threshold_note(system, table)
    if fixed := table.row(table.whole(), "bpcer"):
        side = "at or above" if system.scores.higher_means == "attack" else "below"
        page.append(f"{origin}\nA score {side} {fixed['threshold']!r} is called an attack.")
        page.append(_threshold_table(system, table, formatter, further["threshold"]))
        if table.headline.unranked:
            page.append(f"These figures compare with no other system's: {table.headline.unranked}.")
    else:
        page.append(origin)
    if system.rule and system.rule.kind == "eer":  # these would repeat ACER and HTER
        further["dev"] = [n for n in further["dev"] if n not in ("acer-dev-eer", "hter-dev-eer")]
    if further["dev"]:
        lines = _lines(table, formatter, further["dev"])
        page.append(Table(["at dev's EER threshold", *COLUMNS], [lines]))
    page.append("On the curve, each at its own oracle threshold:")
    page.append(_curve_table(table, formatter, further["scores"]))
    if len(table.attacks()) > 1:
        caption = "Each species against all bona fide samples, with BPCER at three APCERs:"
        page += [formatter.term(caption), _species_table(table, formatter)]
    if table.groups():
        page += ["By group:", group_table(table, formatter, table.whole())]
    page.append(_non_response_table(table, formatter))
    method = notes.interval_note([system])
    return [*page, "\n".join([method, *formatter.legend(), *notes.cautions(system)])]


def _size(system: SystemScores) -> str:
    rows = system.scores.rows
    attacks, people = int(rows["species"].notna().sum()), len(subjects(rows))
    kind = "morphs" if system.scores.morphs else "attacks"
    size = f"{len(rows):,} {system.counted}s: {len(rows) - attacks:,} bona fide, {attacks:,} {kind}"
    return size + f"; {people:,} subjects" * bool(people)


def _line(formatter: CellFormatter, label: str, row: Row | None) -> list[str]:
    assert row is not None
    attacks = ratio(row["attack_errors"], row["attacks"])
    bona_fide = ratio(row["bona_fide_errors"], row["bona_fide"])
    return [
        label,
        formatter.value(row),
        formatter.interval(row),
        "" if row["metric"] == "bpcer" else attacks,
        "" if row["metric"] in ("apcer", "apcer-pooled") else bona_fide,
    ]


def _lines(table: EstimateTable, formatter: CellFormatter, metrics: list[str]) -> list[list[str]]:
    return [
        _line(formatter, _title(formatter, name), table.row(table.whole(), name))
        for name in metrics
    ]


def _threshold_table(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter, further: list[str]
) -> Table:
    def whole(label: str, metric: str) -> list[str]:
        return _line(formatter, formatter.term(label), table.row(table.whole(), metric))

    species, apcer = table.attacks(), formatter.term("APCER")
    lines = [whole("APCER", "apcer")]
    sections = [lines]
    if len(species) > 1:
        each = [
            _line(formatter, f"{apcer} {n}", table.row(key, "apcer")) for n, key in species.items()
        ]
        sections.insert(0, each)
        lines[0][0] += f" worst\n({(table.row(table.whole(), 'apcer') or {})['worst_attack']})"
        lines.append(whole("APCER pooled", "apcer-pooled"))
    lines += [whole("BPCER", "bpcer"), whole("ACER", "acer"), whole("HTER", "hter")]
    if system.scores.rows["score"].isna().any():
        lines.append(whole("ACER, non-responses\nrejected", HEADLINE))
    lines += _lines(table, formatter, further)
    return Table(["at that threshold", *COLUMNS], sections)


def _curve_table(table: EstimateTable, formatter: CellFormatter, further: list[str]) -> Table:
    if len(table.attacks()) == 1:
        further = [metric for metric in further if "-pooled" not in metric]
    families = dict.fromkeys(metric.partition("=")[0] for metric in further)
    budgets = [
        sorted((m for m in further if m.partition("=")[0] == family), key=_budget)
        for family in families
    ]
    sections = [
        _lines(table, formatter, each) for each in [["eer", "auc", "acer-oracle"], *budgets]
    ]
    return Table(["figure", *COLUMNS], sections)


def _budget(metric: str) -> float:
    return float(metric.partition("=")[2] or 0)


def _title(formatter: CellFormatter, metric: str) -> str:
    return "least ACER (optimistic)" if metric == "acer-oracle" else formatter.title(metric)


def _species_table(table: EstimateTable, formatter: CellFormatter) -> Table:
    metrics = ["eer", "auc", "bpcer@apcer=1", "bpcer@apcer=5", "bpcer@apcer=10"]

    def line(name: str, key: EstimateKey) -> list[str]:
        rows = [table.row(key, metric) for metric in metrics]
        return [
            name,
            formatter.value(rows[0]),
            formatter.interval(rows[0]),
            *map(formatter.value, rows[1:]),
        ]

    lines = [line(name, key) for name, key in table.attacks().items()]
    mean = line("mean", replace(table.whole(), attack=Over.MEAN))
    return Table(["attack", "EER", "95% interval", "AUC", "1%", "5%", "10%"], [lines, [mean]])


def group_table(table: EstimateTable, formatter: CellFormatter, key: EstimateKey) -> Table:
    """A section for each metric, so that groups stand above each other."""
    sections = []
    for metric in ("apcer", "bpcer", "acer", "eer"):
        rows = {group: table.row(replace(key, group=group), metric) for group in table.groups()}
        lines = [["", *_line(formatter, group, row)] for group, row in rows.items() if row]
        if lines:
            lines[0][0] = formatter.title(metric)
            sections.append(lines)
    return Table(["", "group", *COLUMNS], sections, text_columns=2)


def _non_response_table(table: EstimateTable, formatter: CellFormatter) -> Table:
    def line(label: str, key: EstimateKey, metric: str) -> list[str]:
        row = table.row(key, metric) or {}
        silent, scored = row["attack_non_responses"], row["attacks"]
        if metric == "bpnrr":
            silent, scored = row["bona_fide_non_responses"], row["bona_fide"]
        return [
            label,
            formatter.value(row),
            formatter.interval(row),
            ratio(silent, silent + scored),
        ]

    species = table.attacks()
    lines = [
        line(f"APNRR {name}", key, "apnrr")
        for name, key in species.items()
        if len(species) > 1 and (table.row(key, "apnrr") or {})["value"]
    ]
    lines += [line("APNRR", table.whole(), "apnrr"), line("BPNRR", table.whole(), "bpnrr")]
    return Table(["no response", *COLUMNS[:2], "samples"], [lines])
