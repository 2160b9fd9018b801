"""Reads CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TextIO, TypeAlias

from pad_bench.api import UserError
from pad_bench.tabular.vocabulary import SUBJECT_COLUMNS

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50

Rows: TypeAlias = Iterator[tuple[int, list[str]]]
"""Each row's line number and stripped cells, one for each column."""


class NoHeader(UserError):
    """No line near the top names the required columns."""


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    given: list[str]
    """The columns' own names, as `column_name` writes them."""
    names: list[str]
    """The same, with synonyms replaced."""
    least: int
    """The cells that a row needs to reach the required columns. Later ones may be left off."""


@dataclass(frozen=True)
class CsvText:
    """CSV text in memory. It is read by the same rules as a file, and so can stand in for one."""

    text: str = field(repr=False)
    name: str
    """What messages call it, such as `the DataFrame`."""

    def __str__(self) -> str:
        return self.name


CsvFile: TypeAlias = Path | CsvText


@contextmanager
def text_lines(file: CsvFile) -> Iterator[TextIO]:
    if isinstance(file, CsvText):
        yield io.StringIO(file.text, newline="")
        return
    try:
        with file.open(encoding="utf-8-sig", newline="") as lines:
            yield lines
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def find_header(file: CsvFile, required: Collection[str], synonyms: Mapping[str, str]) -> Header:
    """The first line that names the required columns. It decides the separator."""
    missing = list(required)
    with text_lines(file) as lines:
        top = [line[:100_000] for line in islice(lines, HEADER_WITHIN_LINES)]
    for number, line in enumerate(top, start=1):
        for separator in SEPARATORS:
            given = list(map(column_name, next(csv.reader([line], delimiter=separator), [])))
            renamed = {old: new for old, new in synonyms.items() if new not in given}
            names = [renamed.get(name, name) for name in given]
            # Unlike synonyms, several of these may stand side by side, as an id and a name do.
            if "subject" in synonyms.values() and "subject" not in names:
                column = next((name for name in SUBJECT_COLUMNS if name in names), None)
                names = ["subject" if name == column else name for name in names]
            missing = min(missing, [n for n in required if n not in names + given], key=len)
            if missing:
                continue
            for name in filter(None, names):
                if names.count(name) > 1:
                    raise UserError(
                        f"{file}, line {number}: two columns mean {name!r}. Rename or remove one."
                    )
            last = max((names if name in names else given).index(name) for name in required)
            return Header(number, separator, given, names, last + 1)
    raise NoHeader(
        f"{file} has no {' or '.join(map(repr, missing))} column. It needs a header line such as "
        f"'{','.join(required)}', with commas, semicolons or tabs between the columns."
    )


def read_rows(file: CsvFile, header: Header) -> Rows:
    """The rows below the header, less empty ones and comments."""
    line, separator, width = header.line, header.separator, len(header.names)
    with text_lines(file) as lines:
        reader = csv.reader(islice(lines, line, None), delimiter=separator, skipinitialspace=True)
        try:
            for raw in reader:
                cells = list(map(str.strip, raw))
                first, line = line + 1, header.line + reader.line_num
                if line > first and sum(cell.count(separator) for cell in cells) >= width - 1:
                    raise UserError(f"{file}, line {first}: a quote is never closed. Remove it.")
                if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
                    continue
                if len(cells) != width:
                    if any(cells[width:]):
                        raise UserError(
                            f"{file}, line {first}: {len(cells)} cells under {width} columns. "
                            f"Put quotes around a value that contains {separator!r}."
                        )
                    if len(cells) < header.least:
                        raise UserError(
                            f"{file}, line {first}: {len(cells)} cells under {width} columns. "
                            f"Keep the {separator!r} of each empty cell, or remove the line."
                        )
                    cells = (cells + [""] * width)[:width]
                yield first, cells
        except csv.Error as error:
            raise UserError(f"{file}, after line {line}: {error}. Is a quote left open?") from error
