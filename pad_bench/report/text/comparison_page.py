"""Lays out the comparison of a system B with a baseline A, for `padbench compare`."""

from dataclasses import replace

from pad_bench.evaluation.comparison import Comparison
from pad_bench.evaluation.estimate_table import Row
from pad_bench.report.page import Caption, Heading, Lines, Page, Table, hint
from pad_bench.report.text import notes
from pad_bench.report.text.cells import CellFormatter, mark_best

OVERALL_METRICS = (
    *("apcer", "bpcer", "acer", "hter"),
    *("eer", "auc", "bpcer@apcer=5", "apnrr", "bpnrr"),
)
MAX_FLIPS_SHOWN = 10
COLUMNS = ["A", "B", "B - A", "95% interval", "B is"]
VERDICT_TEXTS = {"worse": "B is worse", "better": "B is better", "unclear": "no clear difference"}


def comparison_page(comparison: Comparison) -> Page:
    formatter = CellFormatter(digits=2, morphs=comparison.a.first_test_file.morphs)
    page: Page = [
        _heading(comparison),
        _headline_paragraph(comparison, formatter),
        _overall_table(comparison, formatter),
    ]
    page += _breakdown_tables(comparison, formatter)
    page += _flips_section(comparison)
    page.append(Lines.of(_footnotes(comparison, formatter)))
    return page


def _heading(comparison: Comparison) -> Heading:
    a, b = notes.system_heading(comparison.a), notes.system_heading(comparison.b)
    heading = Heading(f"A: {a}\nB: {b}", in_paper=f"A: {a.in_paper}\nB: {b.in_paper}")
    warnings = [warning for warning in a.warnings if warning in b.warnings]
    for prefix, own, other in [("A: ", a, b), ("B: ", b, a)]:
        warnings += [notes.prefixed(prefix, w) for w in own.warnings if w not in other.warnings]
    heading.warnings = warnings
    heading.label = f"{a.label} against {b.label}"
    return heading


def _headline_paragraph(comparison: Comparison, formatter: CellFormatter) -> str:
    headline = comparison.table.headline
    row = comparison.table.headline_row
    assert row is not None
    verdict = VERDICT_TEXTS.get(row["verdict"], "no verdict without an interval")
    if headline.unranked_reason:
        verdict = f"no verdict, as their operating points differ ({headline.unranked_reason})"
    elif comparison.margin:
        verdict += f", at a margin of {formatter.percent(comparison.margin)} points"

    value_a, value_b = formatter.value(row, "value_a"), formatter.value(row, "value_b")
    difference = formatter.percent(row["value"], signed=True)
    interval = formatter.interval(row, signed=True)
    return (
        f"Headline {formatter.metric_title(headline.metric)}, {headline.scope}: "
        f"A {value_a}%, B {value_b}%.\n"
        f"B - A is {difference} points ({interval}): {verdict}."
    )


def _overall_table(comparison: Comparison, formatter: CellFormatter) -> Table:
    table = comparison.table
    title = "mean, in %" if comparison.a.tests_each_attack else "metric, in %"
    rows = {
        formatter.metric_title(metric): table.row(table.all_attacks_key(), metric)
        for metric in OVERALL_METRICS
        if metric != "hter" or len(table.keys_by_attack()) > 1  # or else it equals ACER
    }
    caption = (
        "Two systems compared, in %. The EER and the BPCER at a fixed APCER use thresholds that "
        "are tuned on the test set."
    )
    return _difference_table(comparison, title, rows, formatter, formatter.adapt_to_morphs(caption))


def _breakdown_tables(comparison: Comparison, formatter: CellFormatter) -> list[Table]:
    """Lay out the headline's metric by attack, fold, group and test set, if there are several."""
    table, baseline = comparison.table, comparison.a
    headline_key, metric = table.headline.key, table.headline.metric
    breakdowns = {
        "attack": table.keys_by_attack(),
        "fold": {fold: replace(headline_key, fold=fold) for fold in baseline.folds},
        "role": table.keys_by_role(),
        "group": {group: replace(headline_key, group=group) for group in table.groups()},
    }
    if baseline.recipes and (lists := baseline.recipes[0].protocol.lists):
        breakdowns["test set"] = {
            name: replace(headline_key, test_set=name) for name in lists.tests
        }
    if list(breakdowns["attack"]) == sorted(baseline.folds):
        del breakdowns["fold"]  # each fold is one attack, so the table would be a repeat

    tables = []
    for dimension, keys in breakdowns.items():
        if len(keys) > 1:
            title = f"{formatter.metric_title(metric)} by {dimension}"
            rows = {label: table.row(key, metric) for label, key in keys.items()}
            tables.append(_difference_table(comparison, title, rows, formatter, f"{title}, in %."))
    return tables


def _difference_table(
    comparison: Comparison,
    title: str,
    rows: dict[str, Row | None],
    formatter: CellFormatter,
    caption: str,
) -> Table:
    """Lay out a line for each label in `rows`, skipping the labels that have no row."""
    is_comparable = not comparison.table.headline.unranked_reason
    lines = []
    for label, row in rows.items():
        if row is None:
            continue
        values = [formatter.value(row, "value_a"), formatter.value(row, "value_b")]
        if is_comparable:
            higher_is_better = row["metric"] in comparison.higher_is_better
            values = mark_best(values, higher_is_better=higher_is_better)
        difference = formatter.percent(row["value"], signed=True)
        verdict = row["verdict"] if row["verdict"] in ("better", "worse") else ""
        lines.append([label, *values, difference, formatter.interval(row, signed=True), verdict])
    if is_comparable:
        caption += " The better value is bold, whether or not the difference is significant."
    return Table([title, *COLUMNS], [lines], caption=caption)


def _flips_section(comparison: Comparison) -> Page:
    """Count the samples on which A and B decide differently, and list the first few."""
    flips = comparison.flips
    at_threshold = "" if comparison.a.rule else " at each one's oracle EER threshold"
    if flips.empty:
        return [hint(f"No decision flipped{at_threshold}.")]

    classes = flips["attack"].mask(flips["attack"] == "", "bona fide")
    counts = [
        [str(name), str((changes == "fixed").sum()), str((changes == "broken").sum())]
        for name, changes in flips["change"].groupby(classes)
    ]
    first_flips = flips.assign(attack=classes).head(MAX_FLIPS_SHOWN)
    examples = [[row["change"], row["attack"], row["id"]] for row in first_flips.to_dict("records")]
    over_jobs = " over the folds and seeds" if len(comparison.a.test_sets) > 1 else ""
    page: Page = [
        Caption(
            f"{len(flips):,} decisions flipped{at_threshold}{over_jobs}:",
            in_paper=f"Decisions that flipped{at_threshold}{over_jobs}",
        ),
        Table(["samples", "fixed by B", "broken by B"], [counts]),
        Table(["change", "attack", "sample"], [examples], 3, "Examples of flipped decisions"),
    ]
    if remaining := len(flips) - len(first_flips):
        page.append(hint(f"{remaining:,} more are listed by --flips FILE.csv."))
    return page


def _footnotes(comparison: Comparison, formatter: CellFormatter) -> list[str]:
    a, b = comparison.a, comparison.b
    threshold_a, threshold_b = notes.threshold_note(a), notes.threshold_note(b)
    if threshold_a == threshold_b:
        lines = [threshold_a]
    else:
        lines = [notes.prefixed("A: ", threshold_a), notes.prefixed("B: ", threshold_b)]
    lines.append(notes.interval_note([a, b]))
    lines.append("Verdicts below the headline are not corrected for multiple comparisons.")
    lines += formatter.legend()
    lines += [f"A: {text}" for text in notes.missing_sample_notes(a)]
    lines += [f"B: {text}" for text in notes.missing_sample_notes(b)]
    return lines
