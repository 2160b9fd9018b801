"""The paired test of whether two systems differ, which both comparisons and ranks use."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import scipy  # which loads each of its slow subpackages on first use
from numpy.typing import NDArray

from pad_bench.metrics.intervals import TAIL, SeedNoise

Floats = NDArray[np.float64]

MIN_UNITS_TO_COMPARE = 6
"""The fewest units on which systems are compared.

Five units would all favour the same system by chance more than 5% of the time.
"""
DIFFERENCE_DECIMALS = 14
"""Differences are rounded to this many decimals, so that rounding error does not count as one."""


class Resampled(NamedTuple):
    """One system's estimate of a metric, with the sources of its uncertainty."""

    values: Floats
    """The value followed by its resamples, as (2, 1 + resamples).

    In row 0 the dev set is resampled too, so the threshold varies. In row 1 the threshold is fixed.
    """
    units: float
    """The effective number of independent units behind the estimate."""
    unseen_variance: float
    """The variance that one more unit per class would add, if two systems fully disagreed on it."""
    seeds: SeedNoise


class Differences(NamedTuple):
    """Differences between systems, with their t-tests. Each array has one entry for each pair."""

    value: Floats
    standard_error: Floats
    degrees_of_freedom: Floats

    def margin(self) -> Floats:
        """Return half the width of each difference's 95% interval."""
        return np.asarray(
            self.standard_error * scipy.special.stdtrit(self.degrees_of_freedom, 1 - TAIL)
        )

    def p_value(self) -> Floats:
        """Return the two-sided p-value of each difference, with no correction for their number."""
        t_statistic = np.abs(self.value) / self.standard_error
        return np.asarray(2 * scipy.special.stdtr(self.degrees_of_freedom, -t_statistic))


class PairedSystems(NamedTuple):
    """The fields of several `Resampled` systems, stacked into arrays with one row per system.

    The systems must have been resampled with the same draws, so that their resamples pair up.
    """

    values: Floats
    units: Floats
    unseen_variance: Floats
    seed_variance: Floats
    seed_degrees_of_freedom: Floats

    @classmethod
    def of(cls, systems: Sequence[Resampled]) -> Self:
        return cls(
            np.array([system.values for system in systems]),
            np.array([system.units for system in systems]),
            np.array([system.unseen_variance for system in systems]),
            np.array([system.seeds.standard_error**2 for system in systems]),
            np.array([system.seeds.degrees_of_freedom for system in systems]),
        )

    def differences_from(self, index: int) -> Differences:
        """Return the difference of each system after `index` from that system, by Welch's t-test.

        A difference's variance has three parts: the test set's, and that of each system's seeds.
        The bootstrap supplies only the test set's part. Its percentiles are not used, as they would
        be too narrow with few units, and too coarse for the many pairs of a leaderboard.
        """
        later = slice(index + 1, None)
        # The shape is (pairs, 2, 1 + resamples).
        differences = (self.values[later] - self.values[index]).round(DIFFERENCE_DECIMALS)
        # Deviations are measured from the observed difference and not from the resamples' mean, so
        # that the bias from taking the worst species counts too.
        deviations = differences[:, :, 1:] - differences[:, :, :1]
        with np.errstate(invalid="ignore"):
            mean_squares = np.nansum(deviations**2, axis=2) / np.sum(~np.isnan(deviations), axis=2)

        units = np.minimum(self.units[later], self.units[index])
        test_set_degrees = np.maximum(units - 1, 1)
        # Take the wider of the two bootstraps, with Bessel's correction.
        bootstrap_variance = mean_squares.max(axis=1) * units / test_set_degrees
        test_set_variance = bootstrap_variance + self.unseen_variance[index]
        variance = test_set_variance + self.seed_variance[index] + self.seed_variance[later]

        # The Welch-Satterthwaite equation combines the degrees of freedom of the three parts.
        test_set_term = test_set_variance**2 / test_set_degrees
        seed_terms = self.seed_variance**2 / self.seed_degrees_of_freedom
        degrees_of_freedom = variance**2 / (test_set_term + seed_terms[index] + seed_terms[later])
        return Differences(differences[:, 0, 0], np.sqrt(variance), degrees_of_freedom)
