"""The independent units of intervals: subjects, else recordings, and never frames."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.metrics.tally import NOBODY
from pad_bench.tabular.vocabulary import LINKED_TO


class UnitIndex:
    """The units of several sets, numbered alike, so that the sets can share their resamples."""

    def __init__(self, sets: Iterable[pd.DataFrame]) -> None:
        keys = _distinct(np.concatenate([np.zeros(1, np.uint64), *map(_keys, sets)], axis=None))
        self._keys = keys[1:]

    def __len__(self) -> int:
        return len(self._keys)

    def units(self, rows: pd.DataFrame) -> NDArray[np.int32]:
        """(1 or 2, rows): each row's unit, and a morph's second one."""
        keys = _keys(rows)
        units = np.empty(keys.shape, np.int32)
        for found, wanted in zip(units, keys, strict=True):
            order = np.argsort(wanted)  # searching in order is many times faster
            found[order] = np.searchsorted(self._keys, wanted[order])
        units[keys == 0] = NOBODY
        return units


def names_subject(rows: pd.DataFrame) -> NDArray[np.bool_]:
    return np.asarray(_first_of(rows, ["subject", "subject2"]) != 0)


def unit_name(rows: pd.DataFrame) -> str:
    named = names_subject(rows)
    if named.any():
        return "subject" if named.all() else "subject, else presentation"
    return "recording" if LINKED_TO in rows else "presentation"


def shared_subjects(one: pd.DataFrame, other: pd.DataFrame) -> int:
    return len(np.intersect1d(subjects(one), subjects(other), assume_unique=True))


def subjects(rows: pd.DataFrame) -> NDArray[np.uint64]:
    keys = _distinct(rows.filter(["subject", "subject2"]).to_numpy(np.uint64).flatten())
    return keys[1:] if len(keys) and not keys[0] else keys


def _keys(rows: pd.DataFrame) -> NDArray[np.uint64]:
    first = _first_of(rows, ["subject", "subject2", LINKED_TO, "video", "id"])
    if not first.all():
        # A row that nothing names goes by its rank, so that the order of the rows cannot matter.
        species = rows["species"].cat.reorder_categories(sorted(rows["species"].cat.categories))
        order = np.lexsort([species.cat.codes, rows["score"]])
        order = order[first[order] == 0]
        first[order] = np.arange(1, len(order) + 1, dtype=np.uint64)
    if "subject2" not in rows:
        return first[None]
    second = rows["subject2"].to_numpy()
    return np.stack([first, np.where(second == first, 0, second)])


def _first_of(rows: pd.DataFrame, columns: list[str]) -> NDArray[np.uint64]:
    keys = np.zeros(len(rows), np.uint64)
    for column in columns:
        if column in rows:
            np.copyto(keys, rows[column].to_numpy(), where=keys == 0)
    return keys


def _distinct(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Sorts in place. `np.unique` builds a hash table, which takes many times the memory."""
    keys.sort()
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
