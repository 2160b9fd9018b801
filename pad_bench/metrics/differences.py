"""Paired differences between systems. Comparisons and ranks both rest on this one test."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from pad_bench.metrics.intervals import TAIL, SeedNoise

Floats = NDArray[np.float64]

MIN_UNITS = 6
"""Five units would all lean one way by chance more than 5% of the time."""


class Resampled(NamedTuple):
    """One system's figure, with what makes it uncertain."""

    values: Floats
    """(2, 1 + resamples): its value and its resamples, with dev resampled and with dev fixed."""
    units: float
    unseen_variance: float
    """What one more unit in each class would add, if the two systems disagreed on all of it."""
    seeds: SeedNoise


class Differences(NamedTuple):
    """One value for each pair of systems."""

    value: Floats
    standard_error: Floats
    freedom: Floats

    def margin(self) -> Floats:
        """Half the width of the 95% interval."""
        return np.asarray(self.standard_error * stdtrit(self.freedom, 1 - TAIL))

    def p_value(self) -> Floats:
        return np.asarray(2 * stdtr(self.freedom, -np.abs(self.value) / self.standard_error))


class PairedSystems(NamedTuple):
    """Systems whose resamples all come from the same draws. Each array has one row for each."""

    values: Floats
    units: Floats
    unseen_variance: Floats
    seed_variance: Floats
    seed_freedom: Floats

    @classmethod
    def of(cls, systems: Sequence[Resampled]) -> Self:
        return cls(
            np.array([system.values for system in systems]),
            np.array([system.units for system in systems]),
            np.array([system.unseen_variance for system in systems]),
            np.array([system.seeds.standard_error**2 for system in systems]),
            np.array([system.seeds.freedom for system in systems]),
        )

    def later_minus(self, one: int) -> Differences:
        """Each later system minus this one, by Welch's t-test.

        The bootstrap gives the test set's share of the variance. Its percentiles would be too
        narrow with few units, and too coarse for the many pairs of a board.
        """
        later = slice(one + 1, None)
        gaps = (self.values[later] - self.values[one]).round(14)  # rounding error is no difference
        moves = gaps[:, :, 1:] - gaps[:, :, :1]
        with np.errstate(invalid="ignore"):
            # About the value and not their own mean, so that a worst species' bias counts too.
            squares = np.nansum(moves**2, axis=2) / np.sum(~np.isnan(moves), axis=2)
        units = np.minimum(self.units[later], self.units[one])
        freedom = np.maximum(units - 1, 1)
        of_units = squares.max(axis=1) * units / freedom + self.unseen_variance[one]
        variance = of_units + self.seed_variance[one] + self.seed_variance[later]
        of_seeds = self.seed_variance**2 / self.seed_freedom
        welch = variance**2 / (of_units**2 / freedom + of_seeds[one] + of_seeds[later])
        return Differences(gaps[:, 0, 0], np.sqrt(variance), welch)
