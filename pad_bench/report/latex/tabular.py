"""Writes one table's cells as a `tabular` with booktabs rules, and estimates its size."""

from collections.abc import Iterator
from itertools import groupby

from pad_bench.report.latex.escaping import escape, escape_number
from pad_bench.report.page import Best, Table

MAX_WIDTH_WITH_LEVEL_TITLES = 100
MIN_COLUMNS_FOR_UPRIGHT_TITLES = 7
"""A table that is wider than that, with this many columns of values, has their titles upright."""
COLUMN_GAP = 2
"""The space between two columns, in characters."""


def tabular(table: Table) -> str:
    column_types = "".join("l" if side == "left" else "r" for side in table.alignment)
    lines = [r"\begin{tabular}{" + column_types + "}", r"\toprule"]
    if table.groups:
        lines += _group_lines(table)
    lines.append(_row(list(_titles(table))))
    for section in table.sections:
        lines.append(r"\midrule")
        for cells in section:
            lines.append(_row([_cell(table, column, cell) for column, cell in enumerate(cells)]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def width_in_characters(table: Table) -> int:
    return _table_width(table, upright_titles=_has_upright_titles(table))


def _has_upright_titles(table: Table) -> bool:
    if table.groups or len(table.header) - table.text_columns < MIN_COLUMNS_FOR_UPRIGHT_TITLES:
        return False
    return _table_width(table, upright_titles=False) > MAX_WIDTH_WITH_LEVEL_TITLES


def _table_width(table: Table, *, upright_titles: bool) -> int:
    widths = []
    for column, title in enumerate(table.header):
        cells = [row[column] for row in table.rows]
        if not upright_titles or column < table.text_columns:
            cells.append(title)
        widths.append(max(map(_width, cells), default=0) + COLUMN_GAP)
    if not table.groups:
        return sum(widths)
    return sum(
        max(sum(widths[column] for column in columns), _width(title) + COLUMN_GAP)
        for title, columns in _groups(table)
    )


def height_in_lines(cells: list[str]) -> int:
    return 1 + max(cell.strip().count("\n") for cell in cells)


def _width(text: str) -> int:
    return max(map(len, text.split("\n")))


def _groups(table: Table) -> Iterator[tuple[str, list[int]]]:
    """Yield the title of each group of columns, with the positions of its columns."""
    for title, columns in groupby(range(len(table.groups)), table.groups.__getitem__):
        yield title, list(columns)


def _group_lines(table: Table) -> list[str]:
    """Return the row of titles that span several columns, and the short rules below them."""
    titles, rules = [], []
    for title, columns in _groups(table):
        text = _stacked([escape(line) for line in title.split("\n")], "b", "c")
        titles.append(rf"\multicolumn{{{len(columns)}}}{{c}}{{{text}}}")
        if title:
            rules.append(rf"\cmidrule(lr){{{columns[0] + 1}-{columns[-1] + 1}}}")
    return [_row(titles), " ".join(rules)]


def _titles(table: Table) -> Iterator[str]:
    is_upright = _has_upright_titles(table)
    for column, title in enumerate(table.header):
        lines = [escape(line) for line in title.strip().split("\n")]
        cell_width = max((_width(row[column]) for row in table.rows), default=0)
        if is_upright and column >= table.text_columns and _width(title) > cell_width:
            yield rf"\rotatebox{{90}}{{{_stacked(lines, 'c', 'l')}}}"
        else:
            yield _stacked(lines, "b", table.alignment[column][0])


def _cell(table: Table, column: int, cell: str) -> str:
    to_latex = escape if column < table.text_columns else escape_number
    text = _stacked([to_latex(line) for line in cell.split("\n")], "t", table.alignment[column][0])
    return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text


def _stacked(lines: list[str], vertical: str, horizontal: str) -> str:
    """Put lines below each other in one cell. The two letters are LaTeX's for their alignment."""
    if len(lines) == 1:
        return lines[0]
    body = r" \\ ".join(lines)
    return rf"\begin{{tabular}}[{vertical}]{{@{{}}{horizontal}@{{}}}}{body}\end{{tabular}}"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
