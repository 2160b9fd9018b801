"""Lays out the results on pairs: for the criminal, the accomplice and both.

NIST's FATE MORPH fixes the bona fide error rate, and the Bologna platform fixes the morph one.
"""

from pad_bench.console import wrap
from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.report.page import EMPTY, Caption, Page, Table
from pad_bench.report.text.cells import CellFormatter

BOLOGNA_POINTS = {
    "eer": "EER",
    "bpcer@apcer-pooled=10": "BPCER at MACER 10%",
    "bpcer@apcer-pooled=5": "BPCER at MACER 5%",
    "bpcer@apcer-pooled=1": "BPCER at MACER 1%",
}
NIST_POINTS = {
    "apcer-pooled@bpcer=10": "MACER at BPCER 10%",
    "apcer-pooled@bpcer=1": "MACER at BPCER 1%",
}
AT_THRESHOLD = {"apcer-pooled": "MACER at threshold", "bpcer": "BPCER at threshold"}

LABEL_WIDTH = 18

CAPTION = (
    "Rates in %, by whose live photo the morph meets. The accomplice applies for the document, and "
    "the criminal uses it. MACER here pools all kinds of morph. The Bologna platform reports the "
    "first four rates, and NIST the next two. Those six use the test set's own thresholds."
)


def roles_section(table: EstimateTable, formatter: CellFormatter, *, wide: bool = False) -> Page:
    """Return a table for each summarised fold, or nothing unless the scores are of attempts.

    With `wide`, each interval has a column of its own, which a terminal has no room for.
    """
    folds = table.summary_folds()
    if not wide:
        formatter = formatter.with_digits(1)
    page: Page = []
    for fold in folds:
        keys = table.keys_by_role(fold)
        if not keys:
            continue
        sections = [
            {
                title: [table.row(key, metric) for key in keys.values()]
                for metric, title in each.items()
            }
            for each in (BOLOGNA_POINTS, NIST_POINTS, AT_THRESHOLD)
        ]
        prefix = f"Fold {fold}. " if len(folds) > 1 else ""
        page += [Caption(prefix + CAPTION), _table("rate", list(keys), sections, formatter, wide)]
    return page


def roles_of_entries(
    leaderboard: Leaderboard, formatter: CellFormatter, *, wide: bool = False
) -> Page:
    """Return a table of each row's headline metric by role, or nothing without attempts."""
    reference = leaderboard.reference_summary
    keys = reference.table.keys_by_role() if reference else {}
    if not (reference and keys and leaderboard.shown_listed):
        return []
    metric = reference.table.headline.metric
    lines = {
        wrap(entry.label, LABEL_WIDTH): [entry.summary.table.row(k, metric) for k in keys.values()]
        for entry in leaderboard.shown_listed
        if entry.summary
    }
    caption = f"{formatter.metric_title(metric)} in %, by whose live photo the morph meets:"
    return [Caption(caption), _table("detector", list(keys), [lines], formatter, wide)]


def _table(
    title: str,
    roles: list[str],
    sections: list[dict[str, list[Row | None]]],
    formatter: CellFormatter,
    wide: bool,
) -> Table:
    """Lay out each label with its estimate for each role. A label without any is left out."""

    def line(label: str, rows: list[Row | None]) -> list[str]:
        cells = [label]
        for row in rows:
            value, interval = formatter.value(row), formatter.short_interval(row)
            if wide:
                cells += [value, interval]
            else:
                cells.append(value if interval in EMPTY else f"{value} ({interval})")
        return cells

    lines = [[line(*item) for item in section.items() if any(item[1])] for section in sections]
    lines = list(filter(None, lines))
    if not wide:
        return Table([title, *roles], lines, splits_to_fit=True)
    groups = ["", *(role for role in roles for _ in range(2))]
    return Table([title, *(["%", "95% interval"] * len(roles))], lines, groups=groups)
