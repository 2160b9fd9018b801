"""Defines `Report`, the output of every command, and renders it in each output format.

Names come from users and can hold any character. Each format escapes them, so that a name is
never read as markup, as a terminal's control code or as a spreadsheet formula.
"""

import json
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
from tabulate import SEPARATING_LINE, tabulate

from pad_bench.console import printable, wrap
from pad_bench.tabular.formulas import escape_formula

FORMATS = ("table", "markdown", "latex", "csv", "json")
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a table row, these would be read as arguments of the previous row's \\.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@dataclass(frozen=True)
class Table:
    """A table whose cells are already formatted as text."""

    header: list[str]
    sections: list[list[list[str]]]
    """The groups of rows, each row a list of cells. A horizontal line separates the groups."""
    text_columns: int = 1
    """The number of leading columns that are aligned left. The others are aligned right."""

    @property
    def alignment(self) -> list[str]:
        return ["left" if i < self.text_columns else "right" for i in range(len(self.header))]


class Verbatim(str):
    """A paragraph whose lines must not be wrapped in a terminal, such as commands to copy."""


Page = list[str | Table]
"""Output for people to read: paragraphs and tables, in the order in which they are printed."""


@dataclass(frozen=True)
class Report:
    """A command's result in its two forms: tidy rows for programs, and a page for people."""

    rows: pd.DataFrame
    page: Page

    def render(self, format: str) -> str:
        """Return the report as text: the rows for `csv` and `json`, otherwise the page."""
        if format == "csv":
            return to_csv(self.rows).rstrip("\n")
        if format == "json":
            return _to_json(self.rows)
        renderer = _PAGE_RENDERERS[format]
        blocks = []
        for part in self.page:
            if isinstance(part, str):
                blocks.append(renderer.paragraph(_printable_paragraph(part)))
            else:
                blocks.append(renderer.table(_printable_table(part)))
        return "\n\n".join(blocks)


def to_csv(rows: pd.DataFrame, missing: str = "") -> str:
    """Return the rows as CSV, with text escaped so that no spreadsheet runs it as a formula.

    `missing` is written in place of each missing value.
    """
    safe = rows.copy()
    for name in rows.select_dtypes(exclude=["number", "bool"]):
        safe[name] = rows[name].map(
            lambda cell: escape_formula(cell) if isinstance(cell, str) else cell
        )
    return safe.to_csv(index=False, lineterminator="\n", na_rep=missing)


def _to_json(rows: pd.DataFrame) -> str:
    """Return the rows as a JSON list of objects.

    This avoids pandas' `to_json`, which rounds to 15 digits at best and loses infinite values.
    JSON has no infinity, so the largest float stands in for it.
    """
    finite = rows.replace({math.inf: sys.float_info.max, -math.inf: -sys.float_info.max})
    records = finite.astype(object).where(finite.notna(), None).to_dict("records")
    return json.dumps(records, indent=1)


def _printable_paragraph(text: str) -> str:
    """Spell out the control characters in a paragraph. A `Verbatim` stays a `Verbatim`."""
    return type(text)(printable(text))


def _printable_table(table: Table) -> Table:
    """Spell out the control characters in every cell of a table."""
    header = [printable(cell) for cell in table.header]
    sections = [[list(map(printable, row)) for row in section] for section in table.sections]
    return Table(header, sections, table.text_columns)


def _terminal_paragraph(text: str) -> str:
    if isinstance(text, Verbatim):
        return text
    return "\n".join(wrap(line) for line in text.splitlines())


def terminal_table(table: Table) -> str:
    rows: list[Any] = []
    for index, section in enumerate(table.sections):
        if index > 0:
            rows.append(SEPARATING_LINE)
        rows += section
    return tabulate(rows, table.header, colalign=table.alignment, disable_numparse=True)


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _escape_markdown(text: str) -> str:
    """Put the text on one line, with a backslash before each character that is inline markup."""
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", _on_one_line(text))


def _markdown_paragraph(text: str) -> str:
    lines = [_escape_markdown(line) for line in text.splitlines()]
    # A line that starts with a name such as "-x" or "1. x" must not open a list.
    return "\n\n".join(re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", line) for line in lines)


def _markdown_table(table: Table) -> str:
    rows = [list(map(_escape_markdown, row)) for section in table.sections for row in section]
    header = [_escape_markdown(cell) for cell in table.header]
    return tabulate(rows, header, "pipe", colalign=table.alignment, disable_numparse=True)


def _latex_paragraph(text: str) -> str:
    return "\n\n".join(text.translate(LATEX_ESCAPES).splitlines())


def _latex_row(cells: list[str]) -> str:
    return " & ".join(_on_one_line(cell).translate(LATEX_ESCAPES) for cell in cells) + r" \\"


def _latex_table(table: Table) -> str:
    column_types = "".join("l" if side == "left" else "r" for side in table.alignment)
    lines = [r"\begin{tabular}{" + column_types + "}", r"\toprule", _latex_row(table.header)]
    for section in table.sections:
        lines.append(r"\midrule")
        lines += [_latex_row(row) for row in section]
    lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines)


class _PageRenderer(NamedTuple):
    """The functions that write the two kinds of parts of a page in one format."""

    paragraph: Callable[[str], str]
    table: Callable[[Table], str]


_PAGE_RENDERERS = {
    "table": _PageRenderer(_terminal_paragraph, terminal_table),
    "markdown": _PageRenderer(_markdown_paragraph, _markdown_table),
    "latex": _PageRenderer(_latex_paragraph, _latex_table),
}
