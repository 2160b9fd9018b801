"""Lays out a comparison for people."""

from pad_bench.analysis.comparison import Comparison
from pad_bench.report import notes
from pad_bench.report.cells import Row, Sheet, by_test_set
from pad_bench.report.formats import Page, Table

OVERALL = ("apcer", "bpcer", "acer", "hter", "eer", "auc", "bpcer@apcer=5", "apnrr", "bpnrr")
MOST_FLIPS_SHOWN = 10
COLUMNS = ["A", "B", "B - A", "95% interval", "B is"]
VERDICTS = {"worse": "B is worse", "better": "B is better", "unclear": "no clear difference"}


def comparison_page(comparison: Comparison) -> Page:
    a, b, rows = comparison.a, comparison.b, comparison.rows
    fold = "mean" if a.recipes else "all"
    page: Page = [f"A: {notes.identity(a)}\nB: {notes.identity(b)}"]
    sheet = Sheet(by_test_set(rows) if a.tests_each_attack else rows, 2, morphs=a.scores.morphs)
    page += [_headline(comparison, sheet, fold), *_tables(comparison, sheet, fold)]
    page += _flips(comparison)
    origins = dict.fromkeys(map(notes.threshold_origin, (a, b)))
    method = [
        *(origins if len(origins) == 1 else map("{}: {}".format, "AB", origins)),
        notes.interval_method([a, b], rows),
        "Verdicts below the headline are not corrected for their number.",
        *sheet.legend(),
        *(f"{name}: {text}" for name, s in (("A", a), ("B", b)) for text in notes.cautions(s)),
    ]
    return [*page, "\n".join(method)]


def _headline(comparison: Comparison, sheet: Sheet, fold: str) -> str:
    headline = comparison.a.headline
    row = sheet.row(fold, headline.attack, "headline") or {}
    name = sheet.title(headline.metric) + ", mean over attacks" * (headline.attack == "mean")
    one, other, difference, interval, _ = _cells(sheet, row)
    verdict = VERDICTS.get(row["verdict"], "no verdict without an interval")
    if comparison.margin:
        verdict += f", at a margin of {sheet.percent(comparison.margin)} points"
    return (
        f"Headline {name}: A {one}%, B {other}%.\n"
        f"B - A is {difference} points ({interval}): {verdict}."
    )


def _cells(sheet: Sheet, row: Row) -> list[str]:
    values = [sheet.percent(row[name]) for name in ("value_a", "value_b")]
    verdict = row["verdict"] if row["verdict"] in ("better", "worse") else ""
    return [*values, sheet.percent(row["value"], "+"), sheet.interval(row, "+"), verdict]


def _tables(comparison: Comparison, sheet: Sheet, fold: str) -> list[Table]:
    def table(title: str, rows: dict[str, Row | None]) -> Table:
        lines = [[label, *_cells(sheet, row)] for label, row in rows.items() if row]
        return Table([title, *COLUMNS], [lines])

    metric, attack = comparison.a.headline.metric, comparison.a.headline.attack
    name, folds = sheet.title(metric), comparison.a.folds
    whole, title = ("mean", "mean") if comparison.a.tests_each_attack else ("all", "figure")
    tables = [table(f"{title}, in %", {sheet.title(m): sheet.row(fold, whole, m) for m in OVERALL})]
    parts = {
        "attack": {species: sheet.row(fold, species, metric) for species in sheet.species(fold)},
        "fold": {each: sheet.row(each, attack, metric) for each in folds},
        "group": {group: sheet.row(fold, attack, metric, group) for group in sheet.groups()},
    }
    if list(parts["attack"]) == sorted(folds):
        del parts["fold"]
    return tables + [table(f"{name} by {by}", rows) for by, rows in parts.items() if len(rows) > 1]


def _flips(comparison: Comparison) -> Page:
    flips = comparison.flips
    where = "" if comparison.a.rule else " at each one's oracle D-EER threshold"
    if flips.empty:
        return [f"No decision flipped{where}."]
    classes = flips["attack"].mask(flips["attack"] == "", "bona fide")
    counts = [
        [str(name), *(str((changes == change).sum()) for change in ("fixed", "broken"))]
        for name, changes in flips["change"].groupby(classes)
    ]
    shown = flips.assign(attack=classes).head(MOST_FLIPS_SHOWN)
    names = [[row["change"], row["attack"], row["id"]] for row in shown.to_dict("records")]
    several = " over the folds and seeds" if len(comparison.a.trials) > 1 else ""
    page: Page = [
        f"{len(flips):,} decisions flipped{where}{several}:",
        Table(["samples", "fixed by B", "broken by B"], [counts]),
        Table(["change", "attack", "sample"], [names], text_columns=3),
    ]
    rest = len(flips) - len(shown)
    return [*page, f"{rest:,} more are listed by --flips FILE.csv."] if rest else page
