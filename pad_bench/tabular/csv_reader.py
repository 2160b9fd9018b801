"""Reads CSV files as people and spreadsheets save them.

A file may use any common separator, and may have a title above its header, empty rows, comments and
stray spaces. Call `find_header` first, and pass its result to `read_rows`. `columns.open_table`
does both, and also follows the user's `--column` choices.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import TextIO, TypeAlias

from pad_bench.api import UserError
from pad_bench.tabular.vocabulary import SUBJECT_COLUMNS

SEPARATORS = ",;\t|"
SPACES = " "
"""The separator of a file whose columns are split by any run of spaces or tabs."""
MAX_HEADER_LINE = 50
"""The last line of a file on which its header may be."""
MAX_HEADER_CHARACTERS = 100_000
"""The length to which a line is cut when it is tried as the header."""

Rows: TypeAlias = Iterator[tuple[int, list[str]]]
"""An iterator over each row's line number and its stripped cells, one cell for each column."""


class NoHeader(UserError):
    """No line near the top of a file names the required columns."""


@dataclass(frozen=True)
class Header:
    """The header line of a CSV file."""

    line: int
    """The header's line number, from 1."""
    separator: str
    original_names: list[str]
    """The column names that the file uses, normalised by `column_name`."""
    names: list[str]
    """The column names after each synonym has been replaced by its standard name."""
    min_cells: int
    """The number of cells up to the last required column. A row may leave out later cells."""


@dataclass(frozen=True)
class CsvText:
    """CSV text in memory. It is read by the same rules as a file, and so can stand in for one."""

    text: str = field(repr=False)
    name: str
    """The name of the text in messages, such as `DataFrame`."""
    stem: str
    """What stands in for a file's name without its extension, such as to name a dataset."""

    def __str__(self) -> str:
        return self.name

    @property
    def column_names(self) -> list[str]:
        """The cells of the header, which is always the first row of text in memory."""
        return next(csv.reader(io.StringIO(self.text, newline="")), [])


CsvFile: TypeAlias = Path | CsvText


@contextmanager
def text_lines(file: CsvFile) -> Iterator[TextIO]:
    """Open a file or in-memory text for reading. Refuse a file that is not UTF-8."""
    if isinstance(file, CsvText):
        yield io.StringIO(file.text, newline="")
        return
    try:
        with file.open(encoding="utf-8-sig", newline="") as lines:
            yield lines
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def column_name(cell: str) -> str:
    """Return a header cell in snake case: `Subject ID` becomes `subject_id`."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def find_header(file: CsvFile, required: Collection[str], synonyms: Mapping[str, str]) -> Header:
    """Return the first line that names all required columns, trying each separator on each line.

    `synonyms` maps alternative column names to standard ones. A required column may be given by
    either name. If no line near the top has all of them, this raises `NoHeader`.
    """
    fewest_missing = list(required)
    for line_number, line in enumerate(_top_lines(file), start=1):
        for separator in SEPARATORS:
            header = _as_header(line_number, line, separator, synonyms)
            missing = _missing_columns(header, required)
            if not missing:
                return _checked_header(file, header, required)
            if len(missing) < len(fewest_missing):
                fewest_missing = missing
        # If the columns are split by spaces, the message should still name only the missing ones.
        missing = _missing_columns(_as_header(line_number, line, SPACES, synonyms), required)
        if 0 < len(missing) < len(fewest_missing):
            fewest_missing = missing

    missing_names = " or ".join(map(repr, fewest_missing))
    raise NoHeader(
        f"{file} has no {missing_names} column. It needs a header line such as "
        f"'{','.join(required)}', with commas, semicolons, tabs or spaces between the columns."
    )


def find_spaced_header(
    file: CsvFile, required: Collection[str], synonyms: Mapping[str, str]
) -> Header | None:
    """Return the first line that names all required columns with spaces between them, if any.

    Unlike a title with the same words, the header has as many words as most rows below it. It may
    begin with `#`, as `numpy.savetxt` writes it.
    """
    lines = _top_lines(file)
    for line_number, line in enumerate(lines, start=1):
        header = _as_header(line_number, line.lstrip("# "), SPACES, synonyms)
        if _missing_columns(header, required):
            continue
        width = len(header.names)
        rows = filter(None, _evenly_spaced(lines[line_number:]))
        widths = [len(split_line(row, SPACES)) for row in rows]
        if not widths or mode(widths) == width:
            # No cell can be empty here, so a short row would shift its cells to other columns.
            return replace(_checked_header(file, header, required), min_cells=width)
    return None


def split_line(line: str, separator: str) -> list[str]:
    """Return the stripped cells of one line."""
    if '"' not in line:  # this is most lines, and much faster
        return line.split() if separator == SPACES else list(map(str.strip, line.split(separator)))
    if separator == SPACES:
        line = line.strip().replace("\t", SPACES)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return list(map(str.strip, cells))


def _top_lines(file: CsvFile) -> list[str]:
    with text_lines(file) as lines:
        return [line[:MAX_HEADER_CHARACTERS] for line in islice(lines, MAX_HEADER_LINE)]


def _as_header(line_number: int, line: str, separator: str, synonyms: Mapping[str, str]) -> Header:
    given = [column_name(cell) for cell in split_line(line, separator)]
    return Header(line_number, separator, given, standard_names(given, synonyms), min_cells=0)


def _missing_columns(header: Header, required: Collection[str]) -> list[str]:
    return [name for name in required if name not in (*header.names, *header.original_names)]


def _checked_header(file: CsvFile, header: Header, required: Collection[str]) -> Header:
    """Refuse a header that repeats a column, and otherwise return it with its `min_cells`."""
    names = header.names
    _refuse_repeated_columns(file, header.line, names)
    positions = [
        names.index(name) if name in names else header.original_names.index(name)
        for name in required
    ]
    return replace(header, min_cells=max(positions) + 1)


def standard_names(given: list[str], synonyms: Mapping[str, str]) -> list[str]:
    """Replace each synonym by its standard name, unless a column has that name already."""
    renames = {synonym: name for synonym, name in synonyms.items() if name not in given}
    names = [renames.get(name, name) for name in given]

    # Two synonyms of one column are an error, but a file may well have several of SUBJECT_COLUMNS,
    # such as a participant's id and name. So only the preferred one of those is renamed.
    if "subject" in synonyms.values() and "subject" not in names:
        preferred = next((name for name in SUBJECT_COLUMNS if name in names), None)
        names = ["subject" if name == preferred else name for name in names]
    return names


def _refuse_repeated_columns(file: CsvFile, line_number: int, names: list[str]) -> None:
    for name in names:
        if name and names.count(name) > 1:
            raise UserError(
                f"{file}, line {line_number}: two columns mean {name!r}. Rename or remove one."
            )


def read_rows(file: CsvFile, header: Header) -> Rows:
    """Yield the rows below the header, and skip empty rows and `#` comments.

    A row whose quoted cell spans several lines gets the number of its first line.
    """
    with text_lines(file) as lines:
        yield from parse_rows(file, header, islice(lines, header.line, None), header.line)


def parse_rows(file: CsvFile, header: Header, lines: Iterable[str], lines_before: int) -> Rows:
    """Yield the rows in some of a file's lines, as `read_rows` does for all below the header."""
    separator = header.separator
    width = len(header.names)
    last_line = lines_before
    if separator == SPACES:
        lines = _evenly_spaced(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for raw_cells in reader:
            cells = list(map(str.strip, raw_cells))
            first_line = last_line + 1
            last_line = lines_before + reader.line_num
            # A row of several lines with a whole row's separators inside its cells has most
            # likely swallowed the next row.
            if last_line > first_line and "".join(cells).count(separator) >= width - 1:
                raise UserError(f"{file}, line {first_line}: a quote is never closed. Remove it.")
            if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if len(cells) != width:
                cells = _fit_to_header(file, first_line, cells, header)
            yield first_line, cells
    except csv.Error as error:
        raise UserError(
            f"{file}, after line {last_line}: {error}. Is a quote left open?"
        ) from error


def _evenly_spaced(lines: Iterable[str]) -> Iterator[str]:
    """Yield each line stripped and with spaces for its tabs. A `#` comment becomes empty."""
    for line in lines:
        yield "" if line.startswith("#") else line.strip().replace("\t", SPACES)


def _fit_to_header(file: CsvFile, line_number: int, cells: list[str], header: Header) -> list[str]:
    """Return a row with one cell for each column, by adding or dropping empty cells at its end."""
    width = len(header.names)
    if any(cells[width:]):
        raise UserError(
            f"{file}, line {line_number}: {len(cells)} cells under {width} columns. "
            f"Put quotes around a value that contains {header.separator!r}."
        )
    if len(cells) < header.min_cells:
        remedy = f"Keep the {header.separator!r} of each empty cell, or remove the line."
        if header.separator == SPACES:
            remedy = "Write n/a in each empty cell."
        raise UserError(
            f"{file}, line {line_number}: {len(cells)} cells under {width} columns. {remedy}"
        )
    return (cells + [""] * width)[:width]
