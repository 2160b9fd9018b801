"""Lays out a leaderboard as a page of tables, for the terminal and Markdown."""

from collections import defaultdict
from collections.abc import Sequence

from pad_bench.console import wrap
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.page import Caption, MarkMeaning, Page, Table
from pad_bench.report.text.answers import leaderboard_answer
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.leaderboard_cells import (
    DETAIL_HEADER,
    detail_cells,
    headline_caption,
    headline_cells,
    headline_header,
    input_cells,
    label_titles,
    leaderboard_formatter,
    rank_cell,
)
from pad_bench.report.text.leaderboard_columns import LeaderboardColumns
from pad_bench.report.text.leaderboard_notes import (
    RANKS_NOTE,
    findings_notes,
    floor_note,
    leaderboard_notices,
    leaderboard_title,
    measurement_footnotes,
    timing_notes,
)
from pad_bench.report.text.role_tables import roles_of_entries
from pad_bench.report.text.treated_tables import robustness_tables

# Cells are wrapped at these widths, so that the tables fit into 80 columns.
LABEL_WIDTH = 18
REASON_WIDTH = 44
SOURCE_WIDTH = 46


def leaderboards_page(
    leaderboards: Sequence[tuple[Leaderboard, list[PublishedResult]]], layout: Layout
) -> Page:
    """Lay out each leaderboard, and then the footnotes of all of them, each once."""
    page: Page = []
    titles_by_note: dict[str, list[str]] = defaultdict(list)
    for leaderboard, published in leaderboards:
        formatter = leaderboard_formatter(leaderboard)
        tables, column_notes = _tables(leaderboard, published, layout, formatter)
        page += tables
        # The legend explains the marks that have been printed, so it is made after the tables.
        footnotes = [
            *formatter.legend(),
            *column_notes,
            *measurement_footnotes(leaderboard, layout),
        ]
        if layout.is_default:
            footnotes += timing_notes(leaderboard.shown_compared)
        if leaderboard.compared and not leaderboard.floor:
            footnotes.append(floor_note(leaderboard))
        for note in footnotes:
            titles_by_note[note].append(leaderboard_title(leaderboard))
    return [*page, *_footnotes(titles_by_note, len(leaderboards))]


def _footnotes(titles_by_note: dict[str, list[str]], leaderboard_count: int) -> Page:
    """Group the notes by the leaderboards that they apply to, with the general ones first."""
    notes_by_scope: dict[str, list[str]] = {"": []}
    for note, titles in titles_by_note.items():
        is_general = len(titles) == leaderboard_count or isinstance(note, MarkMeaning)
        scope = "" if is_general or note == RANKS_NOTE else f"On {'; '.join(titles)}:"
        notes_by_scope.setdefault(scope, []).append(note)
    return [
        "\n".join(filter(None, [scope, *notes])) for scope, notes in notes_by_scope.items() if notes
    ]


def _tables(
    leaderboard: Leaderboard,
    published: list[PublishedResult],
    layout: Layout,
    formatter: CellFormatter,
) -> tuple[Page, list[str]]:
    """Return one leaderboard's answer and tables, and the notes on its chosen columns."""
    page: Page = [
        "\n".join([leaderboard_title(leaderboard), *leaderboard_notices(leaderboard)]),
        " ".join(leaderboard_answer(leaderboard, formatter)),
    ]
    column_notes = []
    if leaderboard.shown_listed and layout.is_default:
        page += _ranking_section(leaderboard, formatter)
    elif leaderboard.shown_listed:
        columns = LeaderboardColumns(leaderboard, layout, formatter)
        page += _chosen_tables(leaderboard, columns)
        column_notes = columns.notes()
    if set_apart := [entry for entry in leaderboard.shown if entry.set_apart]:
        page.append(set_apart_table(set_apart, formatter))
    if findings := "\n".join(findings_notes(leaderboard)):
        page.append(findings)
    page += published_section(published)
    if runs := leaderboard.robustness:
        page += robustness_tables(runs, formatter, higher_is_better=leaderboard.higher_is_better)
    return page, column_notes


def _chosen_tables(leaderboard: Leaderboard, columns: LeaderboardColumns) -> Page:
    """Lay out the tables that `--metrics` and `--by` ask for, each below its caption."""
    page: Page = []
    for column_set in columns.tables():
        cells = columns.cells(column_set.columns)
        lines = [
            [rank_cell(leaderboard, entry), *_label_cells(entry), *cells[entry.label]]
            for entry in leaderboard.shown_listed
        ]
        table = column_set.table(["rank", *label_titles(leaderboard)], [lines])
        page += [f"{column_set.caption}:", table]
    return page


def _label_cells(entry: LeaderboardEntry) -> list[str]:
    return [wrap(entry.label, LABEL_WIDTH), *input_cells(entry)]


def _ranking_section(leaderboard: Leaderboard, formatter: CellFormatter) -> Page:
    """Lay out the headlines and the details in two tables, as one would be too wide."""
    entries = leaderboard.shown_listed
    headline_lines, detail_lines = [], []
    for entry in entries:
        rank = rank_cell(leaderboard, entry)
        label = wrap(entry.label, LABEL_WIDTH)
        headline_lines.append([rank, *_label_cells(entry), *headline_cells(entry, formatter)])
        detail_lines.append([label, *detail_cells(entry, formatter)])
    titles = ["rank", *label_titles(leaderboard)]
    header = [*titles, *headline_header(entries[0], formatter)]
    return [
        headline_caption(entries[0], formatter),
        Table(header, [headline_lines], text_columns=len(titles), splits_to_fit=True),
        *roles_of_entries(leaderboard, formatter),
        Table(["detector", *DETAIL_HEADER], [detail_lines], text_columns=3),
    ]


def set_apart_table(entries: list[LeaderboardEntry], formatter: CellFormatter) -> Table:
    lines = []
    previous_reason = ""
    for entry in entries:
        label = wrap(entry.label, LABEL_WIDTH)
        is_repeat = entry.set_apart == previous_reason
        previous_reason = entry.set_apart
        reason = "the same" if is_repeat else wrap(entry.set_apart, REASON_WIDTH)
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
