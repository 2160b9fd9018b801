"""Works out what the columns of a score file or a key hold, where neither names nor numbers say.

Only the role of a column is worked out, and only if no other reading fits. What a label means and
which class scores higher are never guessed.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from pad_bench.scores.numbers import FailureCodes, is_score, parse_score
from pad_bench.tabular import headerless
from pad_bench.tabular.columns import ChosenColumns, Table
from pad_bench.tabular.csv_reader import MAX_HEADER_LINE, CsvFile, CsvText, column_name
from pad_bench.tabular.labels import LabelMeanings, may_be_label
from pad_bench.tabular.vocabulary import PLACEHOLDERS, BadCell

Columns = dict[int, Sequence[str]]
"""The first cells of some columns, by the column's number from 1."""


@dataclass(frozen=True)
class CellTests:
    """Tells labels and scores from other text, given what the user has declared."""

    labels: LabelMeanings
    failure_codes: FailureCodes

    def is_label(self, cell: str) -> bool:
        return self.labels.is_label(cell) or may_be_label(cell)

    def is_score(self, cell: str) -> bool:
        return is_score(cell) or cell in self.failure_codes

    def is_data_row(self, row: Mapping[str, str]) -> bool:
        """Return whether a line with these cells by role is a row, and not a title or a header."""
        if "label" in row and self.is_label(row["label"]):
            return True
        # A spreadsheet fills the line of a title with empty cells, which are no evidence.
        is_padding = row.get("score") == "" and "label" in row
        return "score" in row and self.is_score(row["score"]) and not is_padding


def guess_columns(
    file: CsvFile, required: Collection[str], chosen: ChosenColumns, tests: CellTests
) -> ChosenColumns | None:
    """Return `chosen` with a number for each `required` role, or None if there is any doubt.

    Every column must get a role: label, score or id. A further column might hold the species or
    the subject, and leaving that out would flatter the results.
    """
    for min_columns in (2, 1):
        rows = headerless.top_rows(file, min_columns)
        columns = _top_columns(file, rows, tests)
        if columns.keys() == {1, 2} and _may_be_decimal_commas(file, columns[1]):
            continue
        numbers = _as_numbers(chosen, rows)
        if columns and numbers is not None:
            guessed = _assign_roles(columns, required, numbers, tests)
            if guessed is not None:
                return guessed
    return None


def guess_id_column(table: Table, taken: Collection[int], *, text_only: bool = False) -> int | None:
    """Return the position of the column outside `taken` that seems most like the samples' names.

    Whole numbers may only count the rows. So text comes first, then numbers under a name, and of
    those, the ones that do not simply count up.
    """
    doubts = {}
    for position, cells in enumerate(top_cells(table)):
        if position in taken or not _mostly_differ(cells) or any(map(_is_fraction, cells)):
            continue
        if not are_numbers(cells):
            return position
        if not text_only:
            doubts[position] = (not table.header.names[position], _counts_up(cells))
    return min(doubts, key=doubts.__getitem__, default=None)


def top_cells(table: Table) -> list[Sequence[str]]:
    """Return the first cells of each column of a table."""
    rows = [cells for _, cells in islice(table.rows(), MAX_HEADER_LINE)]
    return list(zip(*rows, strict=True))


def are_numbers(ids: Iterable[str]) -> bool:
    """Return whether all ids that are filled in are whole numbers, and so may be row numbers."""
    return all(cell.isdecimal() or _is_whole_number(cell) for cell in ids if cell)


def _top_columns(file: CsvFile, rows: list[list[str]], tests: CellTests) -> Columns:
    """Return the cells of each column that is in use, without the header or a title."""

    def is_data(index: int) -> bool:
        has_value = any(
            cell and (tests.is_label(cell) or tests.is_score(cell)) for cell in rows[index]
        )
        return has_value and not headerless.is_header(rows[index], rows[index + 1 :])

    first_row = 1
    if not isinstance(file, CsvText):
        first_row = next(filter(is_data, range(len(rows))), len(rows))
    columns = enumerate(zip(*rows[first_row:], strict=True), start=1)
    return {number: cells for number, cells in columns if any(cells)}


def _may_be_decimal_commas(file: CsvFile, first_column: Sequence[str]) -> bool:
    """Return whether lines such as `0,9` are single numbers, as what precedes the comma repeats."""
    return headerless.is_single_column(file) and len(set(first_column)) < len(first_column)


def _as_numbers(chosen: ChosenColumns, rows: list[list[str]]) -> dict[str, int] | None:
    """Return the number of each chosen column, or None if no row near the top has its name."""
    number_by_name: dict[str | int, int] = {}
    for cells in rows:
        for number, cell in enumerate(cells, start=1):
            number_by_name.setdefault(column_name(cell), number)
            number_by_name[number] = number
    if not all(column in number_by_name for column in chosen.values()):
        return None
    return {role: number_by_name[column] for role, column in chosen.items()}


def _assign_roles(
    columns: Columns, required: Collection[str], chosen: Mapping[str, int], tests: CellTests
) -> dict[str, int] | None:
    roles = dict(chosen)
    free = {number: cells for number, cells in columns.items() if number not in chosen.values()}

    # A score file with a key needs no label, but its third column can be nothing else.
    has_label = "label" in required or len(free) == 3
    if has_label and "label" not in roles:
        candidates = _best_columns(free, tests.is_label)
        if len(candidates) != 1:
            return None
        roles["label"] = candidates[0]
        del free[candidates[0]]

    if "score" in required and "score" not in roles:
        candidates = [number for number in free if _share(free[number], tests.is_score) > 0.5]
        if len(candidates) > 1:
            candidates = [number for number in candidates if not _are_numbered_ids(free[number])]
        if len(candidates) != 1:
            return None
        roles["score"] = candidates[0]
        del free[candidates[0]]

    if len(free) == 1 and "id" not in roles:
        roles["id"], cells = free.popitem()
        is_text = not any(map(is_score, cells))
        # Beside a label and a score, text that repeats is more likely a species or a subject.
        may_repeat = is_text and len(columns) == 2
        if not may_repeat and (len(set(cells)) < len(cells) or any(map(_is_fraction, cells))):
            return None
    is_complete = not free and all(role in roles for role in required)
    return roles if is_complete else None


def _best_columns(columns: Columns, test: Callable[[str], bool]) -> list[int]:
    """Return the columns in which the most cells pass a test, if that is over half of them."""
    shares = {number: _share(cells, test) for number, cells in columns.items()}
    best = max(shares.values(), default=0)
    return [number for number, share in shares.items() if share == best and share > 0.5]


def _share(cells: Sequence[str], test: Callable[[str], bool]) -> float:
    return sum(map(test, cells)) / len(cells)


def _mostly_differ(cells: Sequence[str]) -> bool:
    return len(set(cells) - PLACEHOLDERS) > len(cells) / 2


def _counts_up(cells: Sequence[str]) -> bool:
    return all(parse_score(after) == parse_score(before) + 1 for before, after in pairwise(cells))


def _are_numbered_ids(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(map(_is_whole_number, cells))


def _is_whole_number(cell: str) -> bool:
    try:
        return parse_score(cell).is_integer()
    except BadCell:
        return False


def _is_fraction(cell: str) -> bool:
    try:
        return parse_score(cell) % 1 > 0
    except BadCell:
        return False
