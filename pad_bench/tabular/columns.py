"""Finds the columns of a manifest or a score file, as `--column ROLE=NAME|NUMBER` chooses them.

    chosen = chosen_columns({"label": "truth"}, roles=("path", "label", "subject"))
    table = open_table(file, ("path", "label"), SYNONYMS, chosen, is_data_row)
    for line, cells in table.rows():
        row = {name: cells[position] for name, position in table.columns.items()}

The file's columns may be split by any common separator or by spaces. It needs no header if every
required role is chosen by number. To guess those numbers, look at `headerless.top_rows`.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.tabular import headerless
from pad_bench.tabular.blocks import Block, blocks_of, read_blocks
from pad_bench.tabular.csv_reader import (
    SPACES,
    CsvFile,
    CsvText,
    Header,
    NoHeader,
    Rows,
    column_name,
    find_header,
    find_spaced_header,
    read_rows,
    standard_names,
)

ChosenColumns: TypeAlias = Mapping[str, str | int]
"""The column of each role: a name in snake case, or a number from 1."""
RowTest: TypeAlias = Callable[[Mapping[str, str]], bool]
"""A function that gets a line's cells by required role, and says whether the line holds data.

Lines above the first such line are skipped, as a title or a header. So it should accept a line if
any one cell looks like data. A first row with a mistake in it is then refused, and not dropped.
"""


@dataclass(frozen=True)
class Table:
    """A file whose columns have been found."""

    file: CsvFile
    header: Header
    """The header. If the file has none, every name is empty, and `line` is the last title line."""
    columns: Mapping[str, int]
    """The position, from 0, of each role and of each other column that has a name.

    A column that was chosen for a role is listed under that role only.
    """

    @property
    def has_header(self) -> bool:
        return any(self.header.names)

    def rows(self) -> Rows:
        """Yield the line number and the cells of each row, from the start on each call."""
        if self._is_plain_csv:
            return read_rows(self.file, self.header)
        return headerless.read_rows(self.file, self.header)

    def blocks(self) -> Iterator[Block]:
        """Yield the same rows as blocks of columns."""
        return read_blocks(self.file, self.header) if self._is_plain_csv else blocks_of(self.rows())

    @property
    def _is_plain_csv(self) -> bool:
        # The one cell of a single column may be empty, or have a decimal comma without quotes.
        return isinstance(self.file, CsvText) or (self.has_header and len(self.header.names) > 1)


def chosen_columns(columns: Mapping[str, object] | None, roles: Collection[str]) -> ChosenColumns:
    """Check the user's `--column` choices against the valid `roles`, and normalise them."""
    chosen: dict[str, str | int] = {}
    for role, column in (columns or {}).items():
        if role not in roles:
            raise unknown_name_error("--column role", role, roles)
        text = str(column).strip()
        chosen[role] = int(text) if text.removeprefix("-").isdecimal() else column_name(text)
    return chosen


def open_table(
    file: CsvFile,
    required: Collection[str],
    synonyms: Mapping[str, str],
    chosen: ChosenColumns,
    is_data_row: RowTest,
) -> Table:
    """Find the column of each `required` role, of each `chosen` one, and of any other with a name.

    A role that is not chosen is the column with the role's name, or with one of its `synonyms`. If
    a required role is to be found by name and no line near the top has it, this raises `NoHeader`.
    """
    wanted = [chosen.get(role, role) for role in required]
    names = [column for column in wanted if isinstance(column, str)]
    if names:
        header = _find_named_header(file, names, synonyms)
    else:
        header = _find_numbered_header(file, required, synonyms, chosen, is_data_row)

    by_role = {role: _position(file, header, column) for role, column in chosen.items()}
    columns = {
        name: position
        for position, name in enumerate(header.names)
        if name and (position not in by_role.values() or name in required)
    }
    columns |= by_role
    min_cells = max(header.min_cells, *(columns[role] + 1 for role in required))
    return Table(file, replace(header, min_cells=min_cells), columns)


def _find_named_header(file: CsvFile, names: list[str], synonyms: Mapping[str, str]) -> Header:
    # Spaces come last, because a title such as "Label and score" is also split by them.
    try:
        header = find_header(file, names, synonyms)
    except NoHeader:
        spaced_header = find_spaced_header(file, names, synonyms)
        if spaced_header is None:
            raise
        return spaced_header
    if len(header.names) == 1 and not isinstance(file, CsvText):
        return replace(header, separator=SPACES)
    return header


def _find_numbered_header(
    file: CsvFile,
    required: Collection[str],
    synonyms: Mapping[str, str],
    chosen: ChosenColumns,
    is_data_row: RowTest,
) -> Header:
    """Return the header of a file whose required columns are numbered. It may have no names."""
    if isinstance(file, CsvText):
        given = [column_name(cell) for cell in file.column_names]
        return Header(1, ",", given, standard_names(given, synonyms), min_cells=len(given))

    numbers = {role: max(column, 1) for role, column in chosen.items() if isinstance(column, int)}

    def holds_data(cells: list[str]) -> bool:
        # A short line lends its last cell, so that an incomplete row is not taken for a title.
        return is_data_row({role: cells[min(numbers[role], len(cells)) - 1] for role in required})

    # If only column 1 is chosen, the file may still have more, with any separator between them.
    min_columns = max(numbers.values())
    if min_columns == 1 and not headerless.is_single_column(file):
        min_columns = 2
    header = headerless.find_start(file, min_columns, holds_data)
    return replace(header, names=standard_names(header.original_names, synonyms))


def _position(file: CsvFile, header: Header, column: str | int) -> int:
    # A header such as `id,0,1` has numbers among its names. If all are numbers, they name nothing.
    has_words = any(name and not name.isdecimal() for name in header.original_names)
    if has_words and str(column) in header.original_names and isinstance(column, int):
        return header.original_names.index(str(column))
    if isinstance(column, int):
        if column < 1:
            raise UserError(f"{file} has no column {column}. Number the columns from 1.")
        if column > len(header.names):
            raise UserError(f"{file} has fewer than {column} columns. Check the --column numbers.")
        return column - 1
    for names in (header.names, header.original_names):
        if column and column in names:
            return names.index(column)
    valid = [name for name in header.original_names if name]
    if not valid:
        raise UserError(
            f"{file} has no header, so no column is called {column!r}. Give its number."
        )
    raise UserError(f"{file}: {unknown_name_error('column', column, valid)}")
