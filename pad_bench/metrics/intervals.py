"""95% intervals that treat the subject, and not the sample, as independent."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

from pad_bench.metrics.tally import Values, count_units, per_unit

TAIL = 0.025
# Below either, a bootstrap is only a rough guide.
MIN_UNITS_FOR_BOOTSTRAP = 30
MIN_ERRORS_FOR_BOOTSTRAP = 10


class Interval(NamedTuple):
    low: float = math.nan
    high: float = math.nan
    weak: bool = False
    """It rests on few units or errors, so it is only a rough guide."""


class Errors(NamedTuple):
    """Samples, of which those in `wrong` are errors."""

    units: NDArray[np.int32]
    wrong: slice


class SeedNoise(NamedTuple):
    """The uncertainty of a mean over training seeds. One seed shows none."""

    standard_error: float = 0
    freedom: int = 1


def korn_graubard(species: Sequence[Errors]) -> Interval:
    """For a rate, or the worst of several: Clopper-Pearson on the effective sample size.

    The lower bound is the best of several tries, so its tail is divided among them.
    """
    species = [errors for errors in species if errors.units.size]
    lows, highs = [], []
    for errors in species:
        wrong, size = _effective_size(errors)
        low = betaincinv(wrong, size - wrong + 1, TAIL / len(species)) if wrong else 0.0
        high = betaincinv(wrong + 1, size - wrong, 1 - TAIL) if wrong < size else 1.0
        low, high = _allowing_unseen(wrong / size, low, high, count_units(errors.units))
        lows.append(low)
        highs.append(high)
    return Interval(max(lows), max(highs)) if species else Interval()


def with_seed_noise(value: float, interval: Interval, seeds: SeedNoise) -> Interval:
    """A rate's interval, widened by the independent noise of its training."""
    if not seeds.standard_error:
        return interval
    margin = seeds.standard_error * float(stdtrit(seeds.freedom, 1 - TAIL))
    low = value - math.hypot(value - interval.low, margin)
    high = value + math.hypot(interval.high - value, margin)
    return Interval(max(low, 0), min(high, 1))


def bootstrap(bootstraps: Sequence[Values], units: float, seeds: SeedNoise) -> tuple[float, float]:
    """The bounds that hold for each bootstrap, which is a figure's value and then its resamples.

    A resample holds only the units that were seen, so percentiles alone cover too little where
    units or errors are few. For a fraction, each resample therefore also gets one unseen unit, with
    a random weight as in the Bayesian bootstrap: a unit at 0 for the lower bound, and one at 1 for
    the upper. For a share of independent samples that comes close to Clopper-Pearson.
    """
    value, count = float(bootstraps[0][0]), len(bootstraps[0]) - 1
    resamples = np.array(bootstraps)[:, 1:]
    resamples = resamples[~np.isnan(resamples).all(axis=1)]
    is_fraction = np.nanmin(bootstraps[0]) >= 0 and np.nanmax(bootstraps[0]) <= 1
    weight = 1 - _shuffled_levels(count, 0) ** (1 / units)
    noise = np.zeros(count)
    if seeds.standard_error:  # a few seeds would resample to too little spread
        noise = seeds.standard_error * _student_levels(count, seeds.freedom)
    lower, upper = resamples + noise, resamples + noise
    if is_fraction:
        lower, upper = lower - weight * resamples, upper + weight * (1 - resamples)
    low = min(value, *(_quantile(row, TAIL) for row in lower))
    high = max(value, *(_quantile(row, 1 - TAIL) for row in upper))
    return _allowing_unseen(value, low, high, units) if is_fraction else (low, high)


def is_weak(values: Values, units: int) -> bool:
    """Whether a bootstrap rests on few units, or varies as much as a count of few errors would."""
    resamples = values[1:][~np.isnan(values[1:])]
    if units < MIN_UNITS_FOR_BOOTSTRAP or not len(resamples):
        return True
    # A count of independent errors has a variance equal to its mean.
    variance = float(resamples.var())
    return bool(
        variance < 1e-24 or min(values[0], 1 - values[0]) ** 2 / variance < MIN_ERRORS_FOR_BOOTSTRAP
    )


def floor_of_worst(species: Sequence[Values]) -> Values:
    """Stands in for the resamples of the largest of several figures, for its lower bound.

    Their own maxima lie too high, as the figure itself does. This lowers all species together, by
    as many of their standard errors as the most extreme one has moved in that resample.
    """
    values = np.array([resampled for resampled in species if not np.isnan(resampled[0])])
    moves = np.nan_to_num(values - values[:, :1])
    errors = np.sqrt(np.square(moves).mean(axis=1, keepdims=True))
    most = (moves / np.where(errors, errors, 1)).max(axis=0)
    return np.asarray((values[:, :1] - errors * most).max(axis=0))


def _allowing_unseen(value: float, low: float, high: float, units: float) -> tuple[float, float]:
    """Widen a fraction's bounds to what a kind of unit that the test set lacks could make of it.

    Such a kind can be as common as the upper bound of a rate with no errors. So a figure with a
    few errors never gets a lower upper bound than one with none.
    """
    unseen = 1 - TAIL ** (1 / max(units, 1))
    low, high = min(low, value * (1 - unseen)), max(high, value + (1 - value) * unseen)
    return max(float(low), 0.0), min(float(high), 1.0)


@lru_cache(64)
def _shuffled_levels(count: int, stream: int) -> Values:
    """Evenly spaced levels in 0..1, in a fixed random order. They add no noise of their own."""
    return (np.random.default_rng(stream).permutation(count) + 0.5) / count


@lru_cache(64)
def _student_levels(count: int, freedom: int) -> Values:
    return np.asarray(stdtrit(freedom, _shuffled_levels(count, 1)))


def _quantile(values: Values, level: float) -> float:
    """Many times faster than `np.nanquantile`, which a table would call thousands of times."""
    ordered = np.sort(values[~np.isnan(values)])
    return float(np.interp(level * (len(ordered) - 1), np.arange(len(ordered)), ordered))


def _effective_size(errors: Errors) -> tuple[float, float]:
    """The errors and trials of independent samples that would vary as much as these do."""
    wrong = errors.units[:, errors.wrong]
    samples, units = errors.units.shape[1], count_units(errors.units)
    rate = wrong.shape[1] / samples
    size, shown = float(units), per_unit(errors.units)
    if 0 < rate < 1 and units > 1 and shown.max() > 1:
        residuals = per_unit(wrong, len(shown)) - rate * shown
        variance = units / (units - 1) * float(residuals @ residuals) / samples**2
        freedom = (stdtrit(samples - 1, TAIL) / stdtrit(units - 1, TAIL)) ** 2
        size = min(rate * (1 - rate) / variance * freedom, samples) if variance else samples
    return rate * size, size
