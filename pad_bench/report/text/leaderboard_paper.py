"""Lays out a leaderboard for a paper: one table of all its rows, with lettered notes."""

from dataclasses import replace

from pad_bench.console import wrap
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.latex.escaping import SUPERSCRIPT_LETTERS
from pad_bench.report.page import Best, Caption, Heading, Page, Table
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.leaderboard_cells import (
    DETAIL_HEADER,
    detail_cells,
    input_cells,
    label_titles,
    leaderboard_formatter,
)
from pad_bench.report.text.leaderboard_columns import Column, ColumnSet, LeaderboardColumns
from pad_bench.report.text.leaderboard_notes import (
    data_warnings,
    hidden_rows_notes,
    leaderboard_title,
    method_notes,
    no_ranks_notices,
    own_caveats,
    timing_notes,
)
from pad_bench.report.text.leaderboard_page import published_section, set_apart_table
from pad_bench.report.text.notes import caveat_note
from pad_bench.report.text.role_tables import roles_of_entries
from pad_bench.report.text.row_notes import row_notes
from pad_bench.report.text.treated_tables import robustness_tables
from pad_bench.storage import digest

LABEL_WIDTH = 24


class _RowNotes:
    """Gives the notes on single rows a letter each, as a number would read as an exponent."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def marked(self, label: str, notes: list[str]) -> str:
        """Return the label with its notes' letters. Rows with the same note share its letter."""
        for note in notes:
            laps, position = divmod(len(self._marks), len(SUPERSCRIPT_LETTERS))
            self._marks.setdefault(note, SUPERSCRIPT_LETTERS[position] * (laps + 1))
        marks = [mark for note, mark in self._marks.items() if note in notes]
        return wrap(label, LABEL_WIDTH) + " ".join(marks)

    def lines(self) -> list[str]:
        return [f"{mark}{note[:1].upper()}{note[1:]}" for note, mark in self._marks.items()]


def leaderboard_paper(
    leaderboard: Leaderboard, published: list[PublishedResult], layout: Layout
) -> Page:
    """Return the tables of the layout. The default one also has the costs and the robustness."""
    formatter = leaderboard_formatter(leaderboard)
    if leaderboard.reference_summary is None:
        heading = _heading(leaderboard, layout)
        return [heading, set_apart_table(leaderboard.shown, formatter), *formatter.legend()]

    columns = LeaderboardColumns(leaderboard, layout, formatter)
    page: Page = []
    unplaced = list(published)
    tables = columns.tables()
    for number, column_set in enumerate(tables, start=1):
        lettered = _RowNotes()
        placed = [r for r in published if _has_a_column(leaderboard, r, column_set.columns)]
        unplaced = [result for result in unplaced if result not in placed]
        page += [
            _heading(leaderboard, layout, str(number) if len(tables) > 1 else ""),
            _table(leaderboard, columns, column_set, placed, lettered),
            *no_ranks_notices(leaderboard),
            *hidden_rows_notes(leaderboard, formatter),
            *columns.notes(),
            *method_notes(leaderboard, columns.metrics),
            *lettered.lines(),
        ]
    if unplaced:
        page += [_heading(leaderboard, layout, "published"), *published_section(unplaced)]
    if layout.is_default and leaderboard.shown_compared:
        if roles := roles_of_entries(leaderboard, formatter):
            page += [_heading(leaderboard, layout, "roles"), *roles]
        page += _costs_section(leaderboard, formatter)
        page += _robustness_section(leaderboard, formatter)
    return [*page, *formatter.legend()]


def _heading(leaderboard: Leaderboard, layout: Layout, suffix: str = "") -> Heading:
    """Return a heading whose label differs for each choice of rows and columns."""
    recipe = leaderboard.recipe
    words = [recipe.protocol.name, recipe.dataset]
    if not leaderboard.is_newest:
        words.append(recipe.data_digest[:6])
    if layout.by_attack:
        words.append("by-attack")
    if layout.by_fold:
        words.append("by-fold")
    for metric in layout.metrics:
        words.append(f"{metric.name}-as-is" if metric.as_distributed else metric.name)
    if leaderboard.hidden:
        labels = sorted(entry.label for entry in leaderboard.shown if not entry.is_floor)
        words.append(digest(labels)[:4])
    title = f"Protocol {leaderboard_title(leaderboard)}"
    return Heading.of(title, data_warnings(leaderboard), label=" ".join([*words, suffix]))


def _table(
    leaderboard: Leaderboard,
    columns: LeaderboardColumns,
    column_set: ColumnSet,
    published: list[PublishedResult],
    lettered: _RowNotes,
) -> Table:
    """Lay out the compared detectors, the floor, the runs set apart and the published results."""
    cells = columns.cells(column_set.columns)
    shows_ranks = leaderboard.has_ranks and len(leaderboard.compared) > 1

    def line(label: str, rank: int | None, values: list[str]) -> list[str]:
        return [str(rank or ""), label, *values] if shows_ranks else [label, *values]

    def entry_line(entry: LeaderboardEntry) -> list[str]:
        values = [*input_cells(entry), *cells[entry.label]]
        return line(_entry_label(leaderboard, entry, lettered), entry.rank, values)

    def published_line(result: PublishedResult) -> list[str]:
        label = lettered.marked(f"{result.method} (published)", [_published_note(result)])
        values = [_published_cell(leaderboard, result, column) for column in column_set.columns]
        no_input = [""] * (len(label_titles(leaderboard)) - 1)
        return line(label, None, no_input + values)

    sections = [
        [entry_line(entry) for entry in leaderboard.shown_compared],
        [entry_line(leaderboard.floor)] if leaderboard.floor else [],
        [entry_line(entry) for entry in leaderboard.shown if entry.set_apart],
        [published_line(result) for result in published],
    ]
    caption = f"{column_set.caption}."
    if any(isinstance(cell, Best) for row in cells.values() for cell in row):
        among = "the detectors shown" if leaderboard.hidden else "the compared detectors"
        caption += f" Bold is the best of {among}, whether or not its lead is significant."
    titles = ["rank", *label_titles(leaderboard)] if shows_ranks else label_titles(leaderboard)
    return replace(column_set.table(titles, list(filter(None, sections))), caption=caption)


def _entry_label(leaderboard: Leaderboard, entry: LeaderboardEntry, lettered: _RowNotes) -> str:
    notes = [caveat_note(caveat).in_paper for caveat in own_caveats(leaderboard, entry)]
    notes += row_notes(leaderboard, entry)
    if entry.set_apart:
        reason = f"Not comparable with the other rows: {entry.set_apart}"
        return lettered.marked(f"{entry.label} (set apart)", [reason, *notes])
    return lettered.marked(f"{entry.label} (floor)" if entry.is_floor else entry.label, notes)


def _published_note(result: PublishedResult) -> str:
    draft = "A draft. " if result.draft else ""
    source = "; ".join(filter(None, [result.source, result.note]))
    return f"{draft}From {source}. Its threshold is optimistic: {result.rule}"


def _has_a_column(leaderboard: Leaderboard, result: PublishedResult, columns: list[Column]) -> bool:
    return any(_published_cell(leaderboard, result, column) != "-" for column in columns)


def _published_cell(leaderboard: Leaderboard, result: PublishedResult, column: Column) -> str:
    """Return a paper's value if the column is measured as papers do it, and else a dash."""
    summary = leaderboard.reference_summary
    assert summary is not None
    papers_key = summary.papers_key
    if column.shows != "value" or not papers_key or result.metric != summary.table.headline.metric:
        return "-"
    if column.key == papers_key:
        return f"{result.value:.1f}"
    test_set = column.key.test_set
    is_papers_metric = (column.key.metric, column.key.as_distributed) == (
        papers_key.metric,
        papers_key.as_distributed,
    )
    if is_papers_metric and isinstance(test_set, str) and test_set in result.sets:
        return f"{result.sets[test_set]:.1f}"
    return "-"


def _costs_section(leaderboard: Leaderboard, formatter: CellFormatter) -> Page:
    entries = leaderboard.shown_compared
    if all(entry.run.recipe.role == "entered" for entry in entries):  # these have no known costs
        return []
    lettered = _RowNotes()
    lines = [
        [_entry_label(leaderboard, entry, lettered), *detail_cells(entry, formatter)]
        for entry in entries
    ]
    metric = formatter.metric_title(leaderboard.recipe.protocol.headline.metric)
    return [
        _heading(leaderboard, Layout(), "costs"),
        Caption(f"Each detector's worst attack with its {metric} in %, and its costs."),
        Table(["detector", *DETAIL_HEADER], [lines], text_columns=3),
        *hidden_rows_notes(leaderboard, formatter),
        *timing_notes(entries),
        *lettered.lines(),
    ]


def _robustness_section(leaderboard: Leaderboard, formatter: CellFormatter) -> Page:
    runs = leaderboard.robustness
    if not runs:
        return []
    higher_is_better = leaderboard.higher_is_better
    page: Page = [
        _heading(leaderboard, Layout(), "robustness"),
        *robustness_tables(runs, formatter, len(runs), higher_is_better=higher_is_better),
        *hidden_rows_notes(leaderboard, formatter),
    ]
    for entry in leaderboard.shown_compared:
        if entry.label in runs:
            for caveat in own_caveats(leaderboard, entry):
                page.append(f"{entry.label}: {caveat_note(caveat).in_paper}")
    return page
