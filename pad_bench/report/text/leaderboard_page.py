"""Lays out a leaderboard as a page of tables, for the terminal and Markdown."""

from pad_bench.console import wrap
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.page import Caption, Page, Table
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
from pad_bench.report.text.leaderboard_columns import ColumnSet, LeaderboardColumns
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


def leaderboard_page(
    leaderboard: Leaderboard, published: list[PublishedResult], layout: Layout
) -> Page:
    formatter = leaderboard_formatter(leaderboard)
    page: Page = ["\n".join([leaderboard_title(leaderboard), *leaderboard_notices(leaderboard)])]
    column_notes = []
    if leaderboard.shown_listed and layout.is_default:
        page += _ranking_section(leaderboard, formatter)
    elif leaderboard.shown_listed:
        columns = LeaderboardColumns(leaderboard, layout, formatter)
        page += chosen_tables(leaderboard, columns, columns.tables())
        column_notes = columns.notes()
    if set_apart := [entry for entry in leaderboard.shown if entry.set_apart]:
        page.append(set_apart_table(set_apart, formatter))
    # The legend explains the marks that have been printed, so every table must be formatted first.
    robustness: Page = []
    if runs := leaderboard.robustness:
        higher_is_better = leaderboard.higher_is_better
        robustness = robustness_tables(runs, formatter, higher_is_better=higher_is_better)
    footnotes = [*formatter.legend(), *column_notes, *leaderboard_footnotes(leaderboard, layout)]
    if footnotes:
        page.append("\n".join(footnotes))
    return [*page, *published_section(published), *robustness]


def chosen_tables(
    leaderboard: Leaderboard, columns: LeaderboardColumns, column_sets: list[ColumnSet]
) -> Page:
    """Lay out the tables that `--metrics` and `--by` ask for, each below its caption."""
    page: Page = []
    for column_set in column_sets:
        cells = columns.cells(column_set.columns)
        lines = [
            [rank_cell(leaderboard, entry), wrap(entry.label, LABEL_WIDTH), *cells[entry.label]]
            for entry in leaderboard.shown_listed
        ]
        page += [f"{column_set.caption}:", column_set.table(["rank", "detector"], [lines])]
    return page


def _ranking_section(leaderboard: Leaderboard, formatter: CellFormatter) -> Page:
    """Lay out the headlines and the details in two tables, as one would be too wide."""
    entries = leaderboard.shown_listed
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


def set_apart_table(entries: list[LeaderboardEntry], formatter: CellFormatter) -> Table:
    lines = []
    for entry in entries:
        label = wrap(entry.label, LABEL_WIDTH)
        reason = wrap(entry.set_apart, REASON_WIDTH)
        headline = headline_cells(entry, formatter)[0]
        lines.append([label, reason, headline])
    return Table(["set apart", "reason", "headline"], [lines], 2, "Runs that are set apart")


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
    facts = f"Published results in %, unranked. Their threshold: {rules}. That is optimistic"
    caption = Caption(f"{facts}, so compare them with the oracle or as-is column.", in_paper=facts)
    return [caption, Table(["published", "source", "result"], [lines], text_columns=2)]
