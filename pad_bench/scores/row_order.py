"""Checks a join by position or by number against the other columns that both files have.

Such a join always succeeds, even if the two files list their samples in different orders.
"""

from collections.abc import Iterator

from pad_bench.api import UserError
from pad_bench.scores.guessing import are_numbers
from pad_bench.scores.matching import NO_ROW, Match, written_ids
from pad_bench.scores.reading import ScoreFile
from pad_bench.tabular.vocabulary import as_number, name_key, normalised_name

UNCHECKED_ROLES = ("score", "label", "attack")
"""The roles that are not compared here. The join itself compares labels and species."""


def refuse_other_order(scores: ScoreFile, key: ScoreFile, match: Match) -> None:
    """Refuse a join that may be by row number, if a column of both files contradicts it."""
    if not _may_be_by_row_number(scores, key, match):
        return
    for name in _shared_columns(scores, key, match):
        key_cells = list(_cells(key, name))
        for row, (cell, key_row) in enumerate(
            zip(_cells(scores, name), match.key_rows, strict=True)
        ):
            if key_row != NO_ROW and _differ(cell, key_cells[key_row]):
                raise UserError(
                    f"{scores.source}, line {scores.rows['line'][row]}, and {key.source}, line "
                    f"{key.rows['line'][key_row]}, pair up by {_basis(scores, match)}, but differ "
                    f"in {scores.layout.heading(name)!r}: {cell!r} and {key_cells[key_row]!r}. "
                    "Put the rows in the same order, or name the column to join on with --column "
                    "id=NAME. If the difference does not matter, rename that column in one file."
                )


def _may_be_by_row_number(scores: ScoreFile, key: ScoreFile, match: Match) -> bool:
    if match.columns is None:
        return True
    user_chose_ids = "id" in scores.layout.chosen_roles or "id" in key.layout.chosen_roles
    if user_chose_ids or not {"id", "path"}.issuperset(match.columns):
        return False
    return are_numbers(written_ids(scores, match.columns[0]))


def _basis(scores: ScoreFile, match: Match) -> str:
    if match.columns is None:
        return "position"
    return f"the numbers in column {scores.layout.heading(match.columns[0])!r}"


def _shared_columns(scores: ScoreFile, key: ScoreFile, match: Match) -> list[str]:
    """Return a role or a name for each further column that both files have."""
    own, keyed = scores.layout.columns, key.layout.columns
    unchecked = [*UNCHECKED_ROLES, match.columns[0]] if match.columns else UNCHECKED_ROLES
    skipped = {own[role] for role in unchecked if role in own}
    name_by_position = {own[name]: name for name in own if name in keyed and not name.isdecimal()}
    return [name for position, name in name_by_position.items() if position not in skipped]


def _cells(file: ScoreFile, column: str) -> Iterator[str]:
    """Read a column from its file again, as the text of most columns is not kept."""
    position = file.layout.columns[column]
    for source in file.layout.sources:
        yield from (cells[position] for _, cells in source.read_rows())


def _differ(one: str, other: str) -> bool:
    """Return whether both cells are filled in, and differ in more than their spelling."""
    if one == other:
        return False
    one, other = (normalised_name(cell) for cell in (one, other))
    return bool(one and other) and _meaning(one) != _meaning(other)


def _meaning(cell: str) -> str:
    return as_number(cell) or name_key(cell)
