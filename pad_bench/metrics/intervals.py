"""Computes 95% intervals that treat units, such as subjects, and not samples as independent.

A plain error rate gets a Korn-Graubard interval, and every other estimate gets a bootstrap
interval. The section "Intervals" of docs/metrics.md explains both.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy  # which loads each of its slow subpackages on first use
from numpy.typing import NDArray

from pad_bench.metrics.tally import Values, count_units, samples_per_unit

TAIL = 0.025
"""The probability that a 95% interval leaves out on each side."""

# With fewer units or fewer errors than these, a bootstrap is only a rough guide.
MIN_UNITS_FOR_BOOTSTRAP = 30
MIN_ERRORS_FOR_BOOTSTRAP = 10

MAX_UNITS_NEEDED = 10**9

NEGLIGIBLE_VARIANCE = 1e-24
"""Resamples with less variance than this differ only by rounding error."""

# The seeds of two independent shuffles in `bootstrap_bounds`.
UNSEEN_WEIGHT_STREAM = 0
SEED_NOISE_STREAM = 1


class Interval(NamedTuple):
    """The bounds of a 95% interval. They are NaN if the estimate has no interval."""

    low: float = math.nan
    high: float = math.nan
    weak: bool = False
    """True if the interval rests on so few units or errors that it is only a rough guide."""


class Errors(NamedTuple):
    """The samples behind one error rate, and which of them are errors."""

    units: NDArray[np.int32]
    """The units of each sample, as in `SortedScores.units`."""
    wrong: slice
    """The samples that are errors. They are adjacent, as the samples are sorted by score."""


class SeedNoise(NamedTuple):
    """The uncertainty of a mean over training seeds. The default, for one seed, is no noise."""

    standard_error: float = 0
    degrees_of_freedom: int = 1


def korn_graubard(species: Sequence[Errors], tail: float = TAIL) -> Interval:
    """Return the interval of an error rate or, given several species, of the worst one's rate.

    The Korn-Graubard interval is the Clopper-Pearson interval on the effective sample size. With
    several species, each bound is the largest of their bounds. Every species is then one more
    chance for the lower bound to be too high, so its tail probability is divided among them.
    """
    species = [errors for errors in species if errors.units.size]
    if not species:
        return Interval()
    lows, highs = [], []
    for errors in species:
        error_count, size = _effective_counts(errors)
        low, high = 0.0, 1.0
        if error_count:
            low = scipy.special.betaincinv(error_count, size - error_count + 1, tail / len(species))
        if error_count < size:
            high = scipy.special.betaincinv(error_count + 1, size - error_count, 1 - tail)
        low, high = _widen_for_unseen(error_count / size, low, high, count_units(errors.units))
        lows.append(low)
        highs.append(high)
    return Interval(max(lows), max(highs))


def units_needed(rate: float, budget: float) -> int | None:
    """Return how many units it takes for the upper bound of this rate to be within a budget.

    Each unit counts as one independent sample. Returns None if no number is enough.
    """

    def is_enough(units: int) -> bool:
        high = scipy.special.betaincinv(rate * units + 1, (1 - rate) * units, 1 - TAIL)
        return _widen_for_unseen(rate, rate, high, units)[1] <= budget

    if not (rate < budget and is_enough(MAX_UNITS_NEEDED)):
        return None
    return 1 + bisect_left(range(1, MAX_UNITS_NEEDED), True, key=is_enough)


def with_seed_noise(value: float, interval: Interval, seeds: SeedNoise) -> Interval:
    """Return a rate's interval, widened by the variation between training seeds.

    That variation is independent of the test set's, so the two margins add in quadrature.
    """
    if not seeds.standard_error:
        return interval
    margin = seeds.standard_error * float(scipy.special.stdtrit(seeds.degrees_of_freedom, 1 - TAIL))
    low = value - math.hypot(value - interval.low, margin)
    high = value + math.hypot(interval.high - value, margin)
    return Interval(max(low, 0), min(high, 1))


def bootstrap_bounds(
    bootstraps: Sequence[Values], units: float, seeds: SeedNoise
) -> tuple[float, float]:
    """Return the lower and upper bound that span the intervals of one estimate's bootstraps.

    Each bootstrap is an array of the estimate's value followed by its resamples. `units` is the
    effective number of independent units.

    A resample can hold only the units that were observed, so plain percentiles are too narrow when
    units or errors are few. If the metric is a fraction, each resample therefore also gets one
    imaginary unit, with a random weight as in the Bayesian bootstrap. That unit has the value 0 for
    the lower bound, and 1 for the upper bound. For a rate over independent samples, the result is
    close to the Clopper-Pearson interval.
    """
    value = float(bootstraps[0][0])
    resample_count = len(bootstraps[0]) - 1
    resamples = np.array(bootstraps)[:, 1:]
    resamples = resamples[~np.isnan(resamples).all(axis=1)]

    # Resampling a few seeds would give too little spread, so their noise comes from Student's t.
    seed_noise = np.zeros(resample_count)
    if seeds.standard_error:
        t_values = _shuffled_t_quantiles(resample_count, seeds.degrees_of_freedom)
        seed_noise = seeds.standard_error * t_values
    lower = upper = resamples + seed_noise

    is_fraction = np.nanmin(bootstraps[0]) >= 0 and np.nanmax(bootstraps[0]) <= 1
    if is_fraction:
        # These weights follow Beta(1, units), the distribution of one more unit's share.
        unseen_weight = 1 - _shuffled_levels(resample_count, UNSEEN_WEIGHT_STREAM) ** (1 / units)
        lower = lower - unseen_weight * resamples
        upper = upper + unseen_weight * (1 - resamples)

    low = min(value, *(_quantile(row, TAIL) for row in lower))
    high = max(value, *(_quantile(row, 1 - TAIL) for row in upper))
    if is_fraction:
        return _widen_for_unseen(value, low, high, units)
    return low, high


def is_weak(values: Values, units: int) -> bool:
    """Return whether a bootstrap has few units, or varies as much as a count of few errors does."""
    resamples = values[1:][~np.isnan(values[1:])]
    if units < MIN_UNITS_FOR_BOOTSTRAP or not len(resamples):
        return True
    variance = float(resamples.var())
    if variance < NEGLIGIBLE_VARIANCE:
        return True
    # A count of independent errors has a variance equal to its mean. So mean^2 / variance gives
    # that count, even after it has been divided into a rate.
    error_rate = min(values[0], 1 - values[0])
    return bool(error_rate**2 / variance < MIN_ERRORS_FOR_BOOTSTRAP)


def lower_bound_resamples(species: Sequence[Values]) -> Values:
    """Return substitute resamples from which to take the lower bound of the worst species' metric.

    `species` holds each species' value followed by its resamples. The maximum over the species is
    biased high, in the resamples as well as in the estimate, so its lower bound would be too high.
    Instead, this finds the species that has risen most in each resample, in standard errors. It
    lowers every species' value by that many of its own standard errors, and takes the maximum.
    """
    values = np.array([resampled for resampled in species if not np.isnan(resampled[0])])
    observed = values[:, :1]
    deviations = np.nan_to_num(values - observed)
    standard_errors = np.sqrt(np.square(deviations).mean(axis=1, keepdims=True))
    studentised = deviations / np.where(standard_errors, standard_errors, 1)
    lowered = observed - standard_errors * studentised.max(axis=0)
    return np.asarray(lowered.max(axis=0))


def _widen_for_unseen(value: float, low: float, high: float, units: float) -> tuple[float, float]:
    """Return a fraction's bounds, widened to allow for a kind of unit that the test set lacks.

    A kind that occurs in none of the units can still be as common as the upper bound of a rate with
    no errors. The bounds allow for such units all having the value 0, or all having the value 1.
    An estimate with a few errors therefore never gets a smaller upper bound than one with none.
    """
    unseen_share = 1 - TAIL ** (1 / max(units, 1))
    low = min(low, value * (1 - unseen_share))
    high = max(high, value + (1 - value) * unseen_share)
    return max(float(low), 0.0), min(float(high), 1.0)


@lru_cache(64)
def _shuffled_levels(count: int, stream: int) -> Values:
    """Return `count` evenly spaced probabilities, in a random order that `stream` fixes.

    They take the place of uniform random draws, and add no sampling noise of their own.
    """
    return (np.random.default_rng(stream).permutation(count) + 0.5) / count


@lru_cache(64)
def _shuffled_t_quantiles(count: int, degrees_of_freedom: int) -> Values:
    """Return `count` quantiles of Student's t, which take the place of random draws from it."""
    return np.asarray(
        scipy.special.stdtrit(degrees_of_freedom, _shuffled_levels(count, SEED_NOISE_STREAM))
    )


def _quantile(values: Values, level: float) -> float:
    """Return `np.nanquantile(values, level)` many times faster, as a table needs thousands."""
    ordered = np.sort(values[~np.isnan(values)])
    index, share = divmod(level * (len(ordered) - 1), 1)
    lower, upper = ordered[int(index)], ordered[min(int(index) + 1, len(ordered) - 1)]
    return float(lower if lower == upper else lower + share * (upper - lower))


def _effective_counts(errors: Errors) -> tuple[float, float]:
    """Return the effective number of errors and the effective sample size.

    The effective size is the number of independent samples whose error rate would vary as much as
    that of these correlated samples. If the variance cannot be estimated, each unit counts as one.
    """
    units_of_errors = errors.units[:, errors.wrong]
    sample_count = errors.units.shape[1]
    unit_count = count_units(errors.units)
    unit_sizes = samples_per_unit(errors.units)
    rate = units_of_errors.shape[1] / sample_count

    size = float(unit_count)
    if 0 < rate < 1 and unit_count > 1 and unit_sizes.max() > 1:
        # The cluster-robust variance of the rate, from each unit's errors minus its expected ones.
        residuals = samples_per_unit(units_of_errors, len(unit_sizes)) - rate * unit_sizes
        variance = unit_count / (unit_count - 1) * float(residuals @ residuals) / sample_count**2
        if variance:
            # Korn and Graubard's adjustment for estimating that variance from few units.
            adjustment = (
                scipy.special.stdtrit(sample_count - 1, TAIL)
                / scipy.special.stdtrit(unit_count - 1, TAIL)
            ) ** 2
            size = min(rate * (1 - rate) / variance * adjustment, sample_count)
        else:
            size = sample_count
    return rate * size, size
