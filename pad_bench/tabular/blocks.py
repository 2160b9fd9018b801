"""Reads a table as blocks of columns, which is several times faster than row by row."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from pad_bench.tabular.csv_reader import SPACES, CsvFile, Header, Rows, parse_rows, text_lines

BLOCK_ROWS = 2000
BLOCK_CHARACTERS = 130_000
"""About as much text is held at a time. It is under the `csv` module's limit for one cell."""


class Block(NamedTuple):
    """Some consecutive rows of a file."""

    lines: Sequence[int]
    """The line number of each row."""
    columns: Sequence[Sequence[str]]


def blocks_of(rows: Rows) -> Iterator[Block]:
    while some_rows := list(islice(rows, BLOCK_ROWS)):
        lines, cells_by_row = zip(*some_rows, strict=True)
        yield Block(lines, list(zip(*cells_by_row, strict=True)))


def read_blocks(file: CsvFile, header: Header) -> Iterator[Block]:
    """Yield the same rows as `read_rows` does.

    Plain text is simply split. From the first block with a quote, an empty row or anything else
    unusual, the rest of the file is parsed row by row.
    """
    with text_lines(file) as lines:
        for _ in range(header.line):
            lines.readline()
        lines_before = header.line
        while text := lines.read(BLOCK_CHARACTERS) + lines.readline():
            columns = _plain_columns(text, header)
            if columns is None:
                rest = chain(io.StringIO(text, newline=""), lines)
                yield from blocks_of(parse_rows(file, header, rest, lines_before))
                return
            row_count = len(columns[0])
            yield Block(range(lines_before + 1, lines_before + 1 + row_count), columns)
            lines_before += row_count


def _plain_columns(text: str, header: Header) -> list[list[str]] | None:
    """Split whole lines into columns of stripped cells. Returns None if they need real parsing."""
    separator, width = header.separator, len(header.names)
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if separator == SPACES or '"' in text or "\r" in text or len(text) > 2 * BLOCK_CHARACTERS:
        return None
    if not text.endswith("\n"):
        text += "\n"
    # Each line end becomes a cell of its own. If all rows are whole, those form one more column.
    cells = text.replace("\n", f"{separator}\n{separator}").split(separator)
    cells.pop()
    row_count = text.count("\n")
    if len(cells) != row_count * (width + 1) or cells[width :: width + 1].count("\n") != row_count:
        return None
    columns = [list(map(str.strip, cells[position :: width + 1])) for position in range(width)]
    # A later column without an empty cell shows that no row is empty, or a comment.
    return columns if any(map(all, columns[1:])) else None
