"""Writes a table in each output format. Users' text stays text in all of them."""

import json
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from tabulate import SEPARATING_LINE, tabulate

from pad_bench.console import printable, wrap
from pad_bench.tabular.formulas import protect

FORMATS = ("table", "markdown", "latex", "csv", "json")
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # special after a row's \\
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@dataclass(frozen=True)
class Table:
    header: list[str]
    sections: list[list[list[str]]]
    """Groups of rows, with a rule between them."""
    text_columns: int = 1
    """This many columns are aligned left, and the rest right."""

    @property
    def alignment(self) -> list[str]:
        return ["left" if i < self.text_columns else "right" for i in range(len(self.header))]


class Verbatim(str):
    """Commands to copy, which must not be wrapped."""


Page = list[str | Table]
"""Paragraphs and tables, laid out for people."""


@dataclass(frozen=True)
class Report:
    rows: pd.DataFrame
    page: Page

    def render(self, format: str) -> str:
        """csv and json give the tidy rows, and the other formats the page."""
        if format == "csv":
            return to_csv(self.rows).rstrip("\n")
        if format == "json":
            # Not `to_json`, which rounds to 15 digits at best and has no infinity either.
            rows = self.rows.replace({math.inf: sys.float_info.max, -math.inf: -sys.float_info.max})
            return json.dumps(
                rows.astype(object).where(rows.notna(), None).to_dict("records"), indent=1
            )
        paragraph, table = WRITERS[format]
        parts = map(_printable, self.page)
        return "\n\n".join(paragraph(p) if isinstance(p, str) else table(p) for p in parts)


def _printable(part: str | Table) -> str | Table:
    if isinstance(part, str):
        return type(part)(printable(part))
    sections = [[list(map(printable, row)) for row in section] for section in part.sections]
    return Table(list(map(printable, part.header)), sections, part.text_columns)


def to_csv(rows: pd.DataFrame, missing: str = "") -> str:
    safe = rows.copy()
    for name in rows.select_dtypes(exclude=["number", "bool"]):
        safe[name] = rows[name].map(lambda cell: protect(cell) if isinstance(cell, str) else cell)
    return safe.to_csv(index=False, lineterminator="\n", na_rep=missing)


def terminal_table(table: Table) -> str:
    rows = [row for section in table.sections for row in [SEPARATING_LINE, *section]][1:]
    return tabulate(rows, table.header, colalign=table.alignment, disable_numparse=True)


def _terminal_text(text: str) -> str:
    return text if isinstance(text, Verbatim) else "\n".join(map(wrap, text.splitlines()))


def _markdown_cell(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", " ".join(text.split()))


def _markdown_text(text: str) -> str:
    # A name at the start of a line must not open a list.
    lines = map(_markdown_cell, text.splitlines())
    return "\n\n".join(re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", line) for line in lines)


def _markdown_table(table: Table) -> str:
    rows = [list(map(_markdown_cell, row)) for section in table.sections for row in section]
    header = list(map(_markdown_cell, table.header))
    return tabulate(rows, header, "pipe", colalign=table.alignment, disable_numparse=True)


def _latex_text(text: str) -> str:
    return "\n\n".join(text.translate(LATEX).splitlines())


def _latex_table(table: Table) -> str:
    def line(row: list[str]) -> str:
        return " & ".join(" ".join(cell.split()).translate(LATEX) for cell in row) + r" \\"

    lines = [rf"\begin{{tabular}}{{{''.join(side[0] for side in table.alignment)}}}", r"\toprule"]
    lines.append(line(table.header))
    for section in table.sections:
        lines += [r"\midrule", *map(line, section)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


WRITERS: dict[str, tuple[Callable[[str], str], Callable[[Table], str]]] = {
    "table": (_terminal_text, terminal_table),
    "markdown": (_markdown_text, _markdown_table),
    "latex": (_latex_text, _latex_table),
}
