"""Offers a page's tables and plots as files, which carry their subject and its warnings."""

import base64
import re
from collections import Counter
from typing import NamedTuple

import pandas as pd

from pad_bench.console import printable
from pad_bench.report.formats import to_csv
from pad_bench.report.html.parts import Article, DataTable
from pad_bench.report.html.tables import marks_in, on_one_line
from pad_bench.report.latex.floats import latex_page
from pad_bench.report.page import EMPTY, Caption, Heading, Table
from pad_bench.report.rich_cells import CountCell, IntervalCell, Quantity
from pad_bench.report.text.cells import UNDER_RESOLVED_MARK
from pad_bench.storage import digest, slug

DOWNLOADS_FOLDER = "downloads"
MEDIA_TYPES = {".csv": "text/csv", ".tex": "application/x-tex", ".svg": "image/svg+xml"}
_UNDER_RESOLVED = re.compile(rf"{UNDER_RESOLVED_MARK}\d+\.\d+")


class Download(NamedTuple):
    name: str
    """The name to save the file under."""
    url: str


class Downloads:
    """Collects the files of one or more pages."""

    def __init__(self, *, embedded: bool) -> None:
        """If `embedded`, each file's content is in its URL, so the page needs no other file."""
        self.files: dict[str, str] = {}
        """The content of each file that is not embedded, by its path from the page."""
        self._embedded = embedded
        self._uses: Counter[str] = Counter()

    def add(self, article: Article, name: str, suffix: str, content: str) -> Download:
        subject = re.sub(r"\(version \d+\)", "", article.subject)
        stem = "-".join(slug(part) for part in [*re.split(": | on ", subject, maxsplit=2), name])
        if self._embedded:
            encoded = base64.b64encode(content.encode()).decode()
            return Download(stem + suffix, f"data:{MEDIA_TYPES[suffix]};base64,{encoded}")
        # Slugs can coincide. This digest does not, and stays the same when the figures change.
        identity = f"{article.anchor} {name}{suffix}"
        self._uses[identity] += 1
        unique = digest([identity, self._uses[identity]])[:12]
        path = f"{DOWNLOADS_FOLDER}/{stem}-{unique}{suffix}"
        self.files[path] = content
        return Download(stem + suffix, path)


def table_as_csv(table: Table, article: Article) -> str:
    """Return the table with each bound and count in a column of its own, and with its warnings."""
    columns: list[tuple[str, list[str]]] = []
    for index, title in enumerate(table.full_header):
        columns += _csv_columns(on_one_line(title), [row[index] for row in table.rows])
    if article.warnings:
        columns.append(("caveat", [" ".join(article.warnings)] * len(table.rows)))
    # The titles are the first row, so that they are escaped too: some are the names of attacks.
    rows = pd.DataFrame([[title, *cells] for title, cells in columns]).T
    return to_csv(rows.map(_csv_cell)).partition("\n")[2]


def _csv_columns(title: str, cells: list[str]) -> list[tuple[str, list[str]]]:
    if any(isinstance(cell, IntervalCell) for cell in cells):
        titles = [f"{title} low", f"{title} high", f"{title} is weak"]
        values = [_interval_fields(cell) for cell in cells]
    elif any(isinstance(cell, CountCell) for cell in cells):
        titles = [title, f"{title}, out of"]
        values = [_count_fields(cell) for cell in cells]
    elif any(isinstance(cell, Quantity) for cell in cells):
        titles = [title, f"{title}, as a number"]
        values = [
            [cell, f"{cell.number:.10g}" if isinstance(cell, Quantity) else ""] for cell in cells
        ]
    elif any(map(_UNDER_RESOLVED.fullmatch, cells)):
        titles = [title, f"{title} is under-resolved"]
        numbers = [cell.removeprefix(UNDER_RESOLVED_MARK) for cell in cells]
        values = [
            [number, "no" if number == cell else "yes"]
            for number, cell in zip(numbers, cells, strict=True)
        ]
    else:
        return [(title, cells)]
    return [(name, [row[index] for row in values]) for index, name in enumerate(titles)]


def _interval_fields(cell: str) -> list[str]:
    if not isinstance(cell, IntervalCell):
        return ["", "", ""]
    return [f"{cell.low:.2f}", f"{cell.high:.2f}", "yes" if cell.is_weak else "no"]


def _count_fields(cell: str) -> list[str]:
    if not isinstance(cell, CountCell):
        return ["", ""]
    return ["; ".join(map(str, numbers)) for numbers in zip(*cell.counts, strict=True)]


def _csv_cell(cell: str) -> str | float:
    """Return a negative number as a number, or it would be escaped like a formula."""
    if cell in EMPTY:
        return ""
    if cell.startswith("-") and cell[1:].replace(".", "", 1).isdecimal():
        return float(cell)
    return printable(on_one_line(cell))


def table_as_latex(part: DataTable, table: Table, article: Article) -> str:
    heading = Heading.of(article.subject, article.warnings, f"{article.subject} {part.name}")
    return latex_page([heading, Caption(part.caption), table, *part.notes, *marks_in(table)]) + "\n"
