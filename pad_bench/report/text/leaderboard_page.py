"""Lays out a leaderboard as a page of tables, for the terminal, Markdown and LaTeX."""

from pad_bench.console import wrap
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.formats import Page, Table
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.leaderboard_cells import (
    DETAIL_HEADER,
    detail_cells,
    headline_caption,
    headline_cells,
    headline_header,
    leaderboard_formatter,
    rank_cell,
)
from pad_bench.report.text.leaderboard_notes import (
    leaderboard_footnotes,
    leaderboard_notices,
    leaderboard_title,
)
from pad_bench.report.text.treated_tables import robustness_tables

# Cells are wrapped at these widths, so that the tables fit into 80 columns.
LABEL_WIDTH = 18
REASON_WIDTH = 44
SOURCE_WIDTH = 46


def leaderboard_page(leaderboard: Leaderboard, published: list[PublishedResult]) -> Page:
    formatter = leaderboard_formatter(leaderboard)
    page: Page = ["\n".join([leaderboard_title(leaderboard), *leaderboard_notices(leaderboard)])]
    if leaderboard.listed:
        page += _ranking_section(leaderboard, formatter)
    if set_apart := [entry for entry in leaderboard.entries if entry.set_apart]:
        page.append(_set_apart_table(set_apart, formatter))
    # The legend explains the marks that have been printed, so every table must be formatted first.
    robustness = (
        robustness_tables(leaderboard.robustness, formatter) if leaderboard.robustness else []
    )
    if footnotes := [*formatter.legend(), *leaderboard_footnotes(leaderboard)]:
        page.append("\n".join(footnotes))
    return [*page, *published_section(published), *robustness]


def _ranking_section(leaderboard: Leaderboard, formatter: CellFormatter) -> Page:
    """Lay out the headlines and the details in two tables, as one would be too wide."""
    entries = leaderboard.listed
    headline_lines, detail_lines = [], []
    for entry in entries:
        rank = rank_cell(leaderboard, entry)
        label = wrap(entry.label, LABEL_WIDTH)
        headline_lines.append([rank, label, *headline_cells(entry, formatter)])
        detail_lines.append([label, *detail_cells(entry, formatter)])
    header = ["rank", "detector", *headline_header(entries[0], formatter)]
    return [
        headline_caption(entries[0], formatter),
        Table(header, [headline_lines], text_columns=2),
        Table(["detector", *DETAIL_HEADER], [detail_lines], text_columns=3),
    ]


def _set_apart_table(entries: list[LeaderboardEntry], formatter: CellFormatter) -> Table:
    lines = []
    for entry in entries:
        label = wrap(entry.label, LABEL_WIDTH)
        reason = wrap(entry.set_apart, REASON_WIDTH)
        headline = headline_cells(entry, formatter)[0]
        lines.append([label, reason, headline])
    return Table(["set apart", "reason", "headline"], [lines], text_columns=2)


def published_section(published: list[PublishedResult]) -> Page:
    """Lay out the results from papers. Returns an empty page if there are none."""
    if not published:
        return []
    lines = []
    for result in published:
        method = f"{result.method} (DRAFT)" if result.draft else result.method
        source = "; ".join(text for text in (result.source, result.note) if text)
        value = f"{result.metric.upper()} {result.value:.2f}"
        lines.append([wrap(method, LABEL_WIDTH), wrap(source, SOURCE_WIDTH), value])
    rules = "; ".join(dict.fromkeys(result.rule for result in published))
    caption = (
        f"Published results in %, unranked. Their threshold: {rules}. That is optimistic, so "
        "compare them with the oracle or as-is column."
    )
    return [caption, Table(["published", "source", "result"], [lines], text_columns=2)]
