"""Fits a table to a screen, a phone and a sheet of A4, and describes each cell for the template."""

import re
from typing import NamedTuple

from pad_bench.report.html.terms import COLUMN_HINTS
from pad_bench.report.page import EMPTY, Best, Table
from pad_bench.report.rich_cells import CountCell, IntervalCell, Link, Quantity, Shaded
from pad_bench.report.text.cells import MARK_MEANINGS, WEAK_MARK

# Widths are in characters, and allow for a wide font. Paper cannot scroll, so a table that is wider
# than the page is cut into pieces, each of which repeats the columns that name the rows.
MAX_PAGE_WIDTH = 112
MAX_PHONE_WIDTH = 34
"""On a phone, each row of a wider table becomes a card."""
COLUMN_GAP = 1
WRAPPED_TEXT_WIDTH = 16
MAX_UNBROKEN_WORD = 12
MAX_UNBROKEN_NUMBERS = 20
INTERVAL_WIDTH = 15
MAX_COLUMNS_WITH_LEVEL_TITLES = 7
SCALE_ENDS = (1, 2, 5, 10, 20, 30, 40, 50, 60, 80, 100)
"""The percentages at which the drawings of a column's intervals may end."""
_NUMBER = re.compile(rf"[{re.escape(''.join(MARK_MEANINGS))}]?([-+]?\d[\d,]*\.?\d*(e[-+]\d+)?)")


class Bar(NamedTuple):
    """A drawn interval. Its positions are percentages of the drawing's width."""

    value: float
    low: float
    high: float
    is_weak: bool


class HtmlCell(NamedTuple):
    text: str
    css_class: str
    sort_value: float | None
    link: str | None
    bar: Bar | None


class HtmlColumn(NamedTuple):
    title: str
    hint: str
    """A few plain words below the title."""
    css_class: str


class HtmlTable(NamedTuple):
    columns: list[HtmlColumn]
    sections: list[list[list[HtmlCell]]]
    css_class: str


def html_tables(table: Table) -> list[HtmlTable]:
    """Return the table in as many pieces as it takes to fit a printed page."""
    scale_end = _scale_end(table)
    pieces = table.split_columns(lambda piece: _width(piece) <= MAX_PAGE_WIDTH)
    return [_html_table(piece, scale_end) for piece in pieces]


def marks_in(table: Table) -> list[str]:
    """Return a line of explanation for each mark that the table uses."""
    values = {cell for row in table.rows for cell in row[table.text_columns :]}
    return [
        f"{mark} {meaning}"
        for mark, meaning in MARK_MEANINGS.items()
        if any(cell.startswith(mark) and _NUMBER.match(cell) for cell in values)
        or any(title.endswith((mark, f"{mark} as is")) for title in table.header)
    ]


def on_one_line(title: str) -> str:
    """Undo the line breaks that a title or a cell has for a terminal."""
    return " ".join(title.split())


def _html_table(table: Table, scale_end: int) -> HtmlTable:
    classes = [_column_class(table, index) for index in range(len(table.header))]
    columns = []
    for title, css_class in zip(map(on_one_line, table.full_header), classes, strict=True):
        hint = "" if "shaded" in css_class else COLUMN_HINTS.get(title, "")
        if css_class == "interval":
            hint = f"drawn from 0 to {scale_end}"
        if _longest_word(title) > MAX_UNBROKEN_WORD:
            css_class += " breaks"
        columns.append(HtmlColumn(title, hint, css_class))
    sections = [
        [[_html_cell(*pair, scale_end) for pair in zip(row, classes, strict=True)] for row in rows]
        for rows in table.sections
    ]
    table_classes = {
        "heat": "shaded" in classes,
        "upright": _has_upright_titles(table),
        "cards": _width(table) > MAX_PHONE_WIDTH,
        # A row whose first cell is blank continues the row above, and must stay below it.
        "sortable": len(table.sections) == 1
        and len(table.rows) > 1
        and all(r[0] for r in table.rows),
    }
    return HtmlTable(columns, sections, " ".join(name for name, on in table_classes.items() if on))


def _column_class(table: Table, index: int) -> str:
    cells = [row[index] for row in table.rows]
    if index < table.text_columns:
        return "text rank" if index == 0 and table.header[0] == "rank" else "text"
    for kind, css_class in {IntervalCell: "interval", Shaded: "shaded"}.items():
        if any(isinstance(cell, kind) for cell in cells):
            return css_class
    return "list" if any(len(cell) > MAX_UNBROKEN_NUMBERS for cell in cells) else "number"


def _html_cell(cell: str, css_class: str, scale_end: int) -> HtmlCell:
    text, bar = on_one_line(cell), None
    if isinstance(cell, IntervalCell):
        text = text.replace("-", " to ") if " to " not in text else text
        if cell.is_weak:  # in front, the mark would read as part of the first number
            text = f"{text.removeprefix(WEAK_MARK)} {WEAK_MARK}"
        value, low, high = (
            round(min(100, max(0, 100 * percent / scale_end)), 1)
            for percent in (cell.value, cell.low, cell.high)
        )
        bar = Bar(value, low, high, cell.is_weak)
    elif isinstance(cell, CountCell):
        text = CountCell.of(cell.counts)
    elif isinstance(cell, Shaded):
        css_class += f" shade-{cell.shade}"
    elif isinstance(cell, Best):
        css_class += " best"
    if _longest_word(text) > WRAPPED_TEXT_WIDTH:
        css_class += " breaks"
    link = cell.target if isinstance(cell, Link) else None
    return HtmlCell(text, css_class, _sort_value(cell, css_class), link, bar)


def _sort_value(cell: str, css_class: str) -> float | None:
    if isinstance(cell, Quantity):
        return cell.number
    if "text" in css_class or cell in EMPTY:
        return None
    number = _NUMBER.match(cell)
    return float(number[1].replace(",", "")) if number else None


def _scale_end(table: Table) -> int:
    highs = [cell.high for row in table.rows for cell in row if isinstance(cell, IntervalCell)]
    return next((end for end in SCALE_ENDS if end >= max(highs, default=0)), SCALE_ENDS[-1])


def _width(table: Table) -> int:
    """Estimate the least width at which no number is broken."""
    total = 0
    for index, title in enumerate(table.full_header):
        css_class = _column_class(table, index)
        width = max((len(row[index]) for row in table.rows), default=0)
        if css_class == "interval":
            width = INTERVAL_WIDTH
        elif css_class != "number":
            width = min(width, WRAPPED_TEXT_WIDTH)
        if css_class != "shaded" or not _has_upright_titles(table):
            hint = COLUMN_HINTS.get(on_one_line(title), "")
            width = max(width, min(_longest_word(f"{title} {hint}"), MAX_UNBROKEN_WORD))
        total += width + COLUMN_GAP
    return total


def _has_upright_titles(table: Table) -> bool:
    is_heat_map = any(isinstance(cell, Shaded) for row in table.rows[:1] for cell in row)
    return is_heat_map and len(table.header) > MAX_COLUMNS_WITH_LEVEL_TITLES


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)
