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
"""An array with one number for each resample. It holds NaN where the number is undefined."""
Counts: TypeAlias = NDArray[np.int64]
"""An array with one count for each resample."""
Draws: TypeAlias = NDArray[np.uint8]
"""How often each unit was drawn in each resample, as (resamples, units + 1).

The extra last column is all ones. `NO_UNIT` indexes it, and so leaves a sample's weight unchanged.
"""

NO_UNIT = -1
"""The placeholder for the second unit of a sample that has only one."""
MAX_SAMPLES_TO_SPELL_OUT = 1000
"""For so few samples, listing those of each resample is faster than searching their sums."""
MAX_INT32 = 2**31 - 1


@dataclass(frozen=True, eq=False)
class SortedScores:
    """The samples of one class or species, by ascending score, with non-responses (NaN) last."""

    scores: Scores
    units: NDArray[np.int32]
    """The numbers of each sample's units, as (1 or 2, samples). A morph has two: its subjects."""

    @classmethod
    def of(cls, scores: ArrayLike, units: NDArray[np.int32]) -> Self:
        """Sort samples by score. The second row of `units` is dropped if no sample uses it."""
        values = np.asarray(scores, np.float64)
        order = np.argsort(values)
        if len(units) == 2 and (units[1] == NO_UNIT).all():
            units = units[:1]
        return cls(values[order], units[:, order])

    @cached_property
    def scored_count(self) -> int:
        """The number of samples that have a score."""
        return int(np.searchsorted(self.scores, np.nan))

    @cached_property
    def unit_count(self) -> int:
        """The number of independent units behind the samples."""
        return count_units(self.units)

    @cached_property
    def unit_numbers(self) -> NDArray[np.intp]:
        """The distinct units of the samples, in ascending order."""
        return np.flatnonzero(samples_per_unit(self.units))


def samples_per_unit(units: NDArray[np.int32], min_length: int = 0) -> NDArray[np.intp]:
    """Return how many samples belong to each unit, indexed by the unit's number."""
    return np.bincount(units[units != NO_UNIT], minlength=min_length)


def count_units(units: NDArray[np.int32]) -> int:
    """Return the number of distinct units, but at most the number of samples.

    The limit matters for morphs: one morph has two subjects, but is only one observation.
    """
    return min(int(np.count_nonzero(samples_per_unit(units))), units.shape[1])


class Tally:
    """Counts the samples of one class or species, in a whole batch of resamples at once.

    A resample gives each sample a weight: how often its unit was drawn, or for a morph the product
    for its two units. Every count here is a sum of such weights. The order of the scores is the
    same in all resamples, so a count below a threshold is a lookup in the weights' cumulative sums,
    and nothing is sorted again.

    The sums do not restart at 0 for each resample, but continue from the previous one. They thus
    form one ascending array, in which a single binary search serves all resamples.
    """

    def __init__(self, ranked: SortedScores, draws: Draws) -> None:
        self.samples = ranked
        """All the samples, including the non-responses."""
        self.scores = ranked.scores[: ranked.scored_count]
        """The scores in ascending order, without the non-responses."""
        self._weights: NDArray[Any] = draws.take(ranked.units[0], axis=1)
        """The weight of each sample, as (resamples, samples)."""
        if len(ranked.units) == 2:
            self._weights = self._weights * draws.take(ranked.units[1], axis=1).astype(np.uint16)

        self._sums = np.empty((len(draws), len(ranked.scores) + 1), np.int32)
        """Entry [r, i] is the weight of the first i samples in resample r, plus `_offsets[r]`."""
        self._sums[:, 0] = 0
        self._sums[:, 1:] = self._weights
        self._flat_sums = self._sums.ravel()
        np.cumsum(self._flat_sums, dtype=np.int32, out=self._flat_sums)  # this fills `_sums` too
        self._row_starts = np.arange(len(draws)) * self._sums.shape[1]
        """The index in `_flat_sums` at which each resample begins."""
        self._offsets = self._sums[:, 0].astype(np.int64)
        """The total weight of all the resamples before each one."""

        self.scored_count: Counts = self._sums[:, len(self.scores)] - self._offsets
        """The number of samples that have a score."""
        self.presented_count: Counts = self._sums[:, -1] - self._offsets
        """The number of all samples, including the non-responses."""

    def rejecting_non_responses(self) -> Self:
        """Return a tally in which each non-response has the highest possible score."""
        if len(self.scores) == len(self.samples.scores):
            return self
        tally = copy(self)
        tally.scores = np.nan_to_num(self.samples.scores, nan=np.finfo(np.float64).max)
        tally.scored_count = self.presented_count
        return tally

    def below(self, threshold: Values) -> Counts:
        """Return the number of samples that score below the threshold, and so are accepted."""
        positions = self._row_starts + self.scores.searchsorted(threshold)
        counts: Counts = self._flat_sums[positions] - self._offsets
        return counts

    def nth(self, rank: Counts) -> Values:
        """Return the score at index `rank` among each resample's scores in ascending order.

        The result is -inf for a negative rank, and inf for a rank beyond the last score.
        """
        if not len(self.scores):
            return np.where(rank < 0, -np.inf, np.inf)
        targets = self._offsets + rank
        if len(self.scores) <= MAX_SAMPLES_TO_SPELL_OUT:
            indices = self._drawn_indices.take(targets, mode="clip")
        else:
            positions = self._flat_sums.searchsorted(targets.astype(np.int32), "right")
            indices = positions - self._row_starts - 1
        scores: Values = self.scores.take(indices, mode="clip")
        scores[rank >= self.scored_count] = np.inf
        scores[rank < 0] = -np.inf
        return scores

    @cached_property
    def _drawn_indices(self) -> NDArray[np.int32]:
        """The index of each sample, as often as it was drawn, for one resample after another."""
        resamples, samples = self._weights.shape
        indices = np.tile(np.arange(samples, dtype=np.int32), resamples)
        return np.append(indices.repeat(self._weights.ravel()), np.int32(0))  # never empty

    def max_errors(self, budget: Fraction) -> Counts:
        """Return the largest number of errors that keeps the error rate within the budget."""
        # Integers are exact. With floats, 0.29 * 100 would round down to 28.
        totals = self.scored_count
        if budget.denominator > MAX_INT32:  # the product might then overflow
            totals = totals.astype(object)
        return np.asarray(totals * budget.numerator // budget.denominator, np.int64)

    def doubled_wins(self, other: "Tally") -> Counts:
        """Return twice the number of pairs in which a sample here outscores a sample of `other`.

        A tie counts as half a win, and doubling keeps the result an integer.
        """
        below = other.scores.searchsorted(self.scores, "left")
        at_or_below = other.scores.searchsorted(self.scores, "right")
        # Adding the two counts takes each lower score of `other` twice, and each equal one once.
        beaten = other._sums.take(below, axis=1)
        factor = 2
        if not np.array_equal(below, at_or_below):  # without ties, this lookup can be skipped
            beaten += other._sums.take(at_or_below, axis=1)
            factor = 1
        weights = self._weights[:, : len(self.scores)]
        wins_with_offsets = factor * np.einsum("ij,ij->i", weights, beaten, dtype=np.int64)
        wins: Counts = wins_with_offsets - 2 * other._offsets * self.scored_count
        return wins


def share(part: Counts, whole: Counts) -> Values:
    """Return `part / whole`, with NaN where `whole` is 0."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
