"""Reads tables that may have no header, so that their separator must be found from their rows."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from statistics import mode

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.tabular.csv_reader import (
    MAX_HEADER_CHARACTERS,
    MAX_HEADER_LINE,
    SPACES,
    CsvFile,
    CsvText,
    Header,
    Rows,
    column_name,
    split_line,
    text_lines,
)
from pad_bench.tabular.vocabulary import as_number

SEPARATORS = (";", "\t", "|", ",", SPACES)
"""The separators in the order in which they are tried. The later ones are common inside cells."""
HEADER_WORDS = {
    *("id", "name", "path", "file", "filename", "file_name", "subject", "label"),
    *("score", "prob", "probability", "pred", "prediction", "confidence"),
}
"""Words that name columns and are no values. `video` is not among them, as it may be a species."""


def top_rows(file: CsvFile, min_columns: int = 2) -> list[list[str]]:
    """Return the cells of the first rows, from which a caller can guess what each column holds.

    The rows all have the same width, and may begin with a header. The list is empty if no separator
    gives `min_columns` columns.
    """
    if isinstance(file, CsvText):
        with text_lines(file) as text:
            rows = list(islice(csv.reader(text), MAX_HEADER_LINE))
        return rows if len(file.column_names) >= min_columns else []
    lines = [text for _, text in _top_lines(file)]
    found = _separator_and_width(lines, min_columns)
    if found is None:
        return []
    separator, width = found
    rows = [split_line(text, separator) for text in lines]
    return [cells for cells in rows if len(cells) == width]


def is_single_column(file: CsvFile) -> bool:
    """Return whether most lines near the top hold one cell, which may have a decimal comma."""
    lines = [text.strip() for _, text in _top_lines(file)]
    single = [text for text in lines if re.fullmatch(r"[^\s,;|]+", text) or _is_comma_number(text)]
    return len(single) > len(lines) / 2


def is_header(cells: list[str], rows_below: list[list[str]]) -> bool:
    """Return whether a line is a header, even if one of its names could be a label or a score.

    That holds for `score,live`, and for the `,0,1` that pandas writes above a table with an index.
    """
    if cells[0] == "" and _are_column_numbers(cells[1:]):
        return all(row[0] for row in rows_below)
    has_header_word = not HEADER_WORDS.isdisjoint(map(column_name, cells))
    return has_header_word and not any(map(as_number, cells))


def find_start(file: CsvFile, min_columns: int, holds_data: Callable[[list[str]], bool]) -> Header:
    """Find a file's separator, and its first row: the first line whose cells `holds_data` accepts.

    The line above that row is the header if it has as many cells as the rows. Otherwise the names
    in the result are empty. Any other lines above are a title, which gets a note.
    """
    lines = _top_lines(file)
    if not lines:
        return Header(0, SPACES, [""] * min_columns, [""] * min_columns, min_columns)
    found = _separator_and_width([text for _, text in lines], min_columns)
    if found is None:
        raise UserError(f"{file} has fewer than {min_columns} columns. Check the --column numbers.")
    separator, width = found

    # If no line holds data, nothing is skipped, and the reader will say what is wrong with line 1.
    rows = [split_line(text, separator) for _, text in lines]
    first_row = 0
    for index, cells in enumerate(rows):
        if holds_data(cells) and not is_header(cells, rows[index + 1 :]):
            first_row = index
            break
    if first_row == 0 and _may_be_pandas_header(rows):
        raise UserError(
            f"{file} begins with {lines[0][1]!r}, which pandas writes as a header. Remove that "
            "line, or if it is a sample, write its 1 as 1.0."
        )
    titles = [(lines[index][0], rows[index]) for index in range(first_row)]
    last_skipped_line = titles[-1][0] if titles else 0
    names = [""] * width
    if titles and len(titles[-1][1]) == width:
        names = [column_name(cell) for cell in titles.pop()[1]]
    for number, _ in titles:
        note(f"Took line {number} of {file} for a title.")
    return Header(last_skipped_line, separator, names, names, min_cells=width)


def read_rows(file: CsvFile, start: Header) -> Rows:
    """Yield the rows from where `find_start` found them to begin. Refuse a row of another width."""
    width = len(start.names)
    for line, text in content_lines(file):
        if line <= start.line:
            continue
        try:
            cells = split_line(text, start.separator)
        except csv.Error as error:
            raise UserError(f"{file}, line {line}: {error}. Is a quote left open?") from error
        if len(cells) != width:
            raise UserError(
                f"{file}, line {line}: {len(cells)} columns, where others have {width}."
            )
        yield line, cells


def content_lines(file: CsvFile) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is neither empty nor a `#` comment."""
    with text_lines(file) as lines:
        for number, line in enumerate(lines, start=1):
            if line.strip().strip(",;|") and not line.startswith("#"):
                yield number, line.rstrip("\r\n")


def _are_column_numbers(cells: list[str]) -> bool:
    return bool(cells) and cells == [str(number) for number in range(len(cells))]


def _may_be_pandas_header(rows: list[list[str]]) -> bool:
    """Return whether the first row is `0,1` or the like. Among whole numbers, that is no sign."""
    has_whole_numbers_only = all(cell.lstrip("+-").isdecimal() for cell in chain(*rows))
    return len(rows[0]) > 1 and _are_column_numbers(rows[0]) and not has_whole_numbers_only


def _top_lines(file: CsvFile) -> list[tuple[int, str]]:
    lines = islice(content_lines(file), MAX_HEADER_LINE)
    return [(number, text[:MAX_HEADER_CHARACTERS]) for number, text in lines]


def _separator_and_width(lines: list[str], min_columns: int) -> tuple[str, int] | None:
    """Return the first separator that gives enough columns, and the commonest number of columns."""
    if not lines:
        return None
    separators = list(SEPARATORS) if min_columns > 1 else [SPACES]
    if min_columns > 1 and _has_decimal_commas_only(lines):
        separators.remove(",")
        separators.append(",")
    for separator in separators:
        # In a tie, `mode` takes the first value. Reversed, that is a row's width and not a title's.
        width = mode(len(split_line(text, separator)) for text in reversed(lines))
        if width >= min_columns:
            return separator, width
    return None


def _has_decimal_commas_only(lines: list[str]) -> bool:
    """Return whether most lines have their commas only inside numbers, as in `a.jpg 0,9`."""
    return mode(
        all(_is_comma_number(word) for word in text.split() if "," in word)
        for text in reversed(lines)
    )


def _is_comma_number(word: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+,\d+(e[+-]?\d+)?", word, re.IGNORECASE))
