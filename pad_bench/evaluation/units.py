"""Finds the independent unit that each sample belongs to. The bootstrap draws these units.

Samples of one person are correlated, so the unit is the subject. If a sample names no subject, its
unit is its recording or else its presentation. Frames of one video are never separate units.

The rows of a `ScoreFile` store each name as a 64-bit hash, or as 0 for an empty cell. This module
calls such a hash a key.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.metrics.tally import NO_UNIT
from pad_bench.tabular.vocabulary import LINKED_TO

SUBJECT_COLUMNS = ["subject", "subject2"]
UNIT_COLUMNS = [*SUBJECT_COLUMNS, LINKED_TO, "video", "id"]
"""The columns that can name a row's unit. The first one that is filled in counts."""


class UnitIndex:
    """Numbers the units of several sets of rows, starting at 0.

    A subject has the same number in every set, so the sets can share their bootstrap draws.
    """

    def __init__(self, sets: Iterable[pd.DataFrame]) -> None:
        # The key 0 names no unit. Adding one makes sure that it sorts first, where it is dropped.
        zero = np.zeros(1, np.uint64)
        keys = _sorted_unique(np.concatenate([zero, *map(_unit_keys, sets)], axis=None))
        self._keys = keys[1:]

    def __len__(self) -> int:
        return len(self._keys)

    def unit_numbers(self, rows: pd.DataFrame) -> NDArray[np.int32]:
        """Return the number of each row's unit, with the shape (1 or 2, rows).

        If the rows have a `subject2` column, `result[1]` has the second subject of each morph, and
        `NO_UNIT` for every other row.
        """
        keys = _unit_keys(rows)
        numbers = np.empty(keys.shape, np.int32)
        for position in range(len(keys)):
            order = np.argsort(keys[position])  # searching in order is many times faster
            numbers[position][order] = np.searchsorted(self._keys, keys[position][order])
        numbers[keys == 0] = NO_UNIT
        return numbers


def has_subject(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Return for each row whether it names a subject."""
    return np.asarray(_first_filled_key(rows, SUBJECT_COLUMNS) != 0)


def unit_name(rows: pd.DataFrame) -> str:
    """Return what the output calls the independent unit of these rows, such as `subject`."""
    is_named = has_subject(rows)
    if is_named.any():
        return "subject" if is_named.all() else "subject, else presentation"
    return "recording" if LINKED_TO in rows else "presentation"


def count_shared_subjects(one: pd.DataFrame, other: pd.DataFrame) -> int:
    return len(np.intersect1d(subjects(one), subjects(other), assume_unique=True))


def subjects(rows: pd.DataFrame) -> NDArray[np.uint64]:
    """Return the sorted keys of the distinct subjects, including the second subjects of morphs."""
    keys = _sorted_unique(rows.filter(SUBJECT_COLUMNS).to_numpy(np.uint64).flatten())
    has_empty_cell = len(keys) > 0 and keys[0] == 0
    return keys[1:] if has_empty_cell else keys


def _unit_keys(rows: pd.DataFrame) -> NDArray[np.uint64]:
    """Return the key of each row's unit and of its second subject, in the shape (1 or 2, rows)."""
    first = _first_filled_key(rows, UNIT_COLUMNS)
    if not first.all():
        # A row without any name is a unit of its own. Its key is its rank by score and species,
        # and not its position, so that the order of the rows cannot change the results.
        species = rows["species"].cat.reorder_categories(sorted(rows["species"].cat.categories))
        order = np.lexsort([species.cat.codes, rows["score"]])
        order = order[first[order] == 0]
        first[order] = np.arange(1, len(order) + 1, dtype=np.uint64)
    if "subject2" not in rows:
        return first[None]
    second = rows["subject2"].to_numpy()
    return np.stack([first, np.where(second == first, 0, second)])


def _first_filled_key(rows: pd.DataFrame, columns: list[str]) -> NDArray[np.uint64]:
    """Return each row's key in the first of these columns that it fills in, or 0 if in none."""
    keys = np.zeros(len(rows), np.uint64)
    for column in columns:
        if column in rows:
            np.copyto(keys, rows[column].to_numpy(), where=keys == 0)
    return keys


def _sorted_unique(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return the distinct keys in ascending order. This sorts the argument in place.

    `np.unique` would build a hash table, which takes many times the memory.
    """
    keys.sort()
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
