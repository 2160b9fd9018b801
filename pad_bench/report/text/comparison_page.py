"""Lays out a comparison for people."""

from dataclasses import replace

from pad_bench.evaluation.comparison import Comparison
from pad_bench.evaluation.estimate_table import Row
from pad_bench.report.formats import Page, Table
from pad_bench.report.text import notes
from pad_bench.report.text.cells import CellFormatter

OVERALL = ("apcer", "bpcer", "acer", "hter", "eer", "auc", "bpcer@apcer=5", "apnrr", "bpnrr")
MAX_FLIPS_SHOWN = 10
COLUMNS = ["A", "B", "B - A", "95% interval", "B is"]
VERDICTS = {"worse": "B is worse", "better": "B is better", "unclear": "no clear difference"}


def comparison_page(comparison: Comparison) -> Page:
    a, b = comparison.a, comparison.b
    page: Page = [f"A: {notes.identity(a)}\nB: {notes.identity(b)}"]
    formatter = CellFormatter(2, morphs=a.scores.morphs)
    page += [_headline(comparison, formatter), *_tables(comparison, formatter)]
    page += _flips(comparison)
    origins = dict.fromkeys(notes.threshold_note(system) for system in (a, b))
    method = [
        *(origins if len(origins) == 1 else map("{}: {}".format, "AB", origins)),
        notes.interval_note([a, b]),
        "Verdicts below the headline are not corrected for their number.",
        *formatter.legend(),
        *(f"{name}: {text}" for name, s in (("A", a), ("B", b)) for text in notes.cautions(s)),
    ]
    return [*page, "\n".join(method)]


def _headline(comparison: Comparison, formatter: CellFormatter) -> str:
    headline, row = comparison.table.headline, comparison.table.headline_row or {}
    name = f"{formatter.title(headline.metric)}, {headline.scope}"
    one, other, difference, interval, _ = _cells(formatter, row)
    verdict = VERDICTS.get(row["verdict"], "no verdict without an interval")
    if headline.unranked:
        verdict = f"no verdict, as their operating points differ ({headline.unranked})"
    elif comparison.margin:
        verdict += f", at a margin of {formatter.percent(comparison.margin)} points"
    return (
        f"Headline {name}: A {one}%, B {other}%.\n"
        f"B - A is {difference} points ({interval}): {verdict}."
    )


def _cells(formatter: CellFormatter, row: Row) -> list[str]:
    values = [formatter.value(row, name) for name in ("value_a", "value_b")]
    verdict = row["verdict"] if row["verdict"] in ("better", "worse") else ""
    return [*values, formatter.percent(row["value"], "+"), formatter.interval(row, "+"), verdict]


def _tables(comparison: Comparison, formatter: CellFormatter) -> list[Table]:
    def laid_out(title: str, rows: dict[str, Row | None]) -> Table:
        lines = [[label, *_cells(formatter, row)] for label, row in rows.items() if row]
        return Table([title, *COLUMNS], [lines])

    table, folds = comparison.table, comparison.a.folds
    key, metric = table.headline.key, table.headline.metric
    title = "mean, in %" if comparison.a.tests_each_attack else "figure, in %"
    overall = laid_out(title, {formatter.title(m): table.row(table.whole(), m) for m in OVERALL})
    parts = {
        "attack": {name: table.row(own, metric) for name, own in table.attacks().items()},
        "fold": {fold: table.row(replace(key, fold=fold), metric) for fold in folds},
        "group": {group: table.row(replace(key, group=group), metric) for group in table.groups()},
    }
    if lists := comparison.a.recipes and comparison.a.recipes[0].protocol.lists:
        parts["test set"] = {n: table.row(replace(key, test_set=n), metric) for n in lists.tests}
    if list(parts["attack"]) == sorted(folds):
        del parts["fold"]
    name = formatter.title(metric)
    return [overall, *(laid_out(f"{name} by {by}", r) for by, r in parts.items() if len(r) > 1)]


def _flips(comparison: Comparison) -> Page:
    flips = comparison.flips
    where = "" if comparison.a.rule else " at each one's oracle EER threshold"
    if flips.empty:
        return [f"No decision flipped{where}."]
    classes = flips["attack"].mask(flips["attack"] == "", "bona fide")
    counts = [
        [str(name), *(str((changes == change).sum()) for change in ("fixed", "broken"))]
        for name, changes in flips["change"].groupby(classes)
    ]
    shown = flips.assign(attack=classes).head(MAX_FLIPS_SHOWN)
    names = [[row["change"], row["attack"], row["id"]] for row in shown.to_dict("records")]
    several = " over the folds and seeds" if len(comparison.a.test_sets) > 1 else ""
    page: Page = [
        f"{len(flips):,} decisions flipped{where}{several}:",
        Table(["samples", "fixed by B", "broken by B"], [counts]),
        Table(["change", "attack", "sample"], [names], text_columns=3),
    ]
    rest = len(flips) - len(shown)
    return [*page, f"{rest:,} more are listed by --flips FILE.csv."] if rest else page
