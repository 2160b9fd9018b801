"""Defines `Report`, the output of every command, and renders it in each output format.

Names come from users and can hold any character. Each format escapes them, so that a name is
never read as markup, as a terminal's control code or as a spreadsheet formula.
"""

import json
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd
from tabulate import SEPARATING_LINE, tabulate

from pad_bench.api import unknown_name_error
from pad_bench.console import printable, wrap
from pad_bench.report.latex.floats import latex_page
from pad_bench.report.page import Page, Table, Verbatim
from pad_bench.tabular.formulas import escape_formula

FORMATS = ("table", "markdown", "latex", "csv", "json")
TERMINAL_WIDTH = 80


@dataclass(frozen=True)
class Report:
    """A command's result in its two forms: tidy rows for programs, and a page for people."""

    rows: pd.DataFrame
    page: Page
    paper: Page | None = None
    """The page for LaTeX, if a paper needs other tables than a terminal."""

    def render(self, format: str) -> str:
        """Return the report as text: the rows for `csv` and `json`, otherwise the page."""
        if format not in FORMATS:
            raise unknown_name_error("format", format, FORMATS)
        if format == "csv":
            return to_csv(self.rows).rstrip("\n")
        if format == "json":
            return _to_json(self.rows)
        if format == "latex":
            return latex_page(self.page if self.paper is None else self.paper)
        renderer = _PAGE_RENDERERS[format]
        blocks = []
        for part in self.page:
            if isinstance(part, str):
                blocks.append(renderer.paragraph(_printable_paragraph(part)))
            else:
                blocks.append(renderer.table(_printable_table(part.without_empty_columns())))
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
    groups = [printable(title) for title in table.groups]
    sections = [[list(map(printable, row)) for row in section] for section in table.sections]
    return replace(table, header=header, sections=sections, groups=groups)


def _terminal_paragraph(text: str) -> str:
    if isinstance(text, Verbatim):
        return text
    return "\n".join(wrap(line) for line in text.splitlines())


def fits_terminal(table: Table) -> bool:
    return all(len(line) <= TERMINAL_WIDTH for line in _aligned_text(table).splitlines())


def _terminal_table(table: Table) -> str:
    parts = table.split_columns(fits_terminal) if table.splits_to_fit else [table]
    return "\n\n".join(map(_aligned_text, parts))


def _aligned_text(table: Table) -> str:
    rows: list[Any] = []
    for index, section in enumerate(table.sections):
        if index > 0:
            rows.append(SEPARATING_LINE)
        rows += section
    header = _grouped_header(table) if table.groups else table.header
    return tabulate(rows, header, colalign=table.alignment, disable_numparse=True)


def _grouped_header(table: Table) -> list[str]:
    """Return the titles of the columns, with each group's title above its first column."""
    height = max(title.count("\n") for title in table.header)
    titles = []
    for column, (group, title) in enumerate(zip(table.groups, table.header, strict=True)):
        opens_group = column == 0 or table.groups[column - 1] != group
        top_line = _on_one_line(group) if opens_group else ""
        titles.append(top_line + "\n" * (1 + height - title.count("\n")) + title)
    return titles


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
    rows = [list(map(_escape_markdown, row)) for row in table.rows]
    header = [_escape_markdown(cell) for cell in table.full_header]
    return tabulate(rows, header, "pipe", colalign=table.alignment, disable_numparse=True)


class _PageRenderer(NamedTuple):
    """The functions that write the two kinds of parts of a page in one format."""

    paragraph: Callable[[str], str]
    table: Callable[[Table], str]


_PAGE_RENDERERS = {
    "table": _PageRenderer(_terminal_paragraph, _terminal_table),
    "markdown": _PageRenderer(_markdown_paragraph, _markdown_table),
}
