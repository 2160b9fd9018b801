"""Counts one class's scores below any threshold, in many resamples at once."""

from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pad_bench.api import Scores

Values: TypeAlias = NDArray[np.float64]
"""One number for each resample. NaN where the figure is undefined."""
Counts: TypeAlias = NDArray[np.int64]
"""One count for each resample."""
Draws: TypeAlias = NDArray[np.uint8]
"""(resamples, units + 1): how often each unit was drawn. The last column, NOBODY's, is all ones."""

NOBODY = -1


@dataclass(frozen=True, eq=False)
class SortedScores:
    """The samples of one class or species, by ascending score, with non-responses last."""

    scores: Scores
    units: NDArray[np.int32]
    """(1 or 2, samples): the independent units that each sample shows. A morph has two."""

    @classmethod
    def of(cls, scores: ArrayLike, units: NDArray[np.int32]) -> Self:
        values = np.asarray(scores, np.float64)
        order = np.argsort(values)
        if len(units) == 2 and (units[1] == NOBODY).all():
            units = units[:1]
        return cls(values[order], units[:, order])

    @property
    def scored(self) -> int:
        return int(np.searchsorted(self.scores, np.nan))

    @cached_property
    def independent(self) -> int:
        return count_units(self.units)

    @cached_property
    def unit_numbers(self) -> NDArray[np.intp]:
        """The units that these samples show, in ascending order."""
        return np.flatnonzero(per_unit(self.units))


def per_unit(units: NDArray[np.int32], length: int = 0) -> NDArray[np.intp]:
    """How many of these samples show each unit."""
    return np.bincount(units[units != NOBODY], minlength=length)


def count_units(units: NDArray[np.int32]) -> int:
    """The independent units behind these samples; never more than the samples."""
    return min(int(np.count_nonzero(per_unit(units))), units.shape[1])


class Tally:
    """Running sums of the samples' weights. No resample sorts again."""

    def __init__(self, ranked: SortedScores, draws: Draws) -> None:
        self.ranked = ranked
        self.scores = ranked.scores[: ranked.scored]
        self._weights: NDArray[Any] = draws.take(ranked.units[0], axis=1)
        if len(ranked.units) == 2:
            self._weights = self._weights * draws.take(ranked.units[1], axis=1).astype(np.uint16)
        # Each resample's sums go on from the last one's, so that one search serves them all.
        self._sums = np.zeros((len(draws), len(ranked.scores) + 1), np.int32)
        self._sums[:, 1:] = self._weights
        self._flat = self._sums.ravel()
        np.cumsum(self._flat, dtype=np.int32, out=self._flat)
        self._starts = np.arange(len(draws)) * self._sums.shape[1]
        self._before = self._sums[:, 0].astype(np.int64)
        self.total: Counts = self._sums[:, len(self.scores)] - self._before
        """The scored samples."""
        self.presented: Counts = self._sums[:, -1] - self._before

    def rejecting_non_responses(self) -> Self:
        if len(self.scores) == len(self.ranked.scores):
            return self
        gate = copy(self)
        gate.scores = np.nan_to_num(self.ranked.scores, nan=np.finfo(np.float64).max)
        gate.total = self.presented
        return gate

    def below(self, threshold: Values) -> Counts:
        places = self._starts + np.searchsorted(self.scores, threshold)
        counts: Counts = self._flat[places] - self._before
        return counts

    def nth(self, rank: Counts) -> Values:
        """The score that has `rank` samples before it; -inf or inf beyond either end."""
        if not len(self.scores):
            return np.where(rank < 0, -np.inf, np.inf)
        places = np.searchsorted(self._flat, (self._before + rank).astype(np.int32), "right")
        found = self.scores.take(places - self._starts - 1, mode="clip")
        return np.where(rank < 0, -np.inf, np.where(rank < self.total, found, np.inf))

    def allowance(self, budget: Fraction) -> Counts:
        """The most errors within this share. Python's integers, since 0.29 * 100 is under 29."""
        return np.array([n * budget.numerator // budget.denominator for n in self.total.tolist()])

    def half_wins(self, other: "Tally") -> Counts:
        """Over all pairs: two for each where this class scores higher, and one for each tie."""
        left, right = (np.searchsorted(other.scores, self.scores, side) for side in _SIDES)
        beaten = other._sums.take(left, axis=1)
        beaten += beaten if np.array_equal(left, right) else other._sums.take(right, axis=1)
        sums = np.einsum("ij,ij->i", self._weights[:, : len(left)], beaten, dtype=np.int64)
        wins: Counts = sums - 2 * other._before * self.total
        return wins


_SIDES: Any = ("left", "right")


def share(part: Counts, whole: Counts) -> Values:
    """NaN for a share of nothing."""
    return np.asarray(np.divide(part, whole, out=np.full(len(whole), np.nan), where=whole > 0))
