"""95% intervals that treat the subject, and not the sample, as independent."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

from pad_bench.metrics.tally import Values, count_units, per_unit

TAIL = 0.025
# Below either, a percentile bootstrap tends to cover too little.
LEAST_UNITS = 30
LEAST_ERRORS = 10


class Interval(NamedTuple):
    low: float = math.nan
    high: float = math.nan
    weak: bool = False
    """It rests on so few units or errors that it is likely too narrow."""


class Errors(NamedTuple):
    """Samples, of which those in `wrong` are errors."""

    units: NDArray[np.int32]
    wrong: slice


def korn_graubard(species: Sequence[Errors]) -> Interval:
    """For a rate, or the worst of several: Clopper-Pearson on the effective sample size.

    The lower bound is the best of several tries, so its tail is divided among them.
    """
    sizes = [_effective_size(errors) for errors in species if errors.units.size]
    lows = [betaincinv(x, n - x + 1, TAIL / len(sizes)) if x else 0.0 for x, n in sizes]
    highs = [betaincinv(x + 1, n - x, 1 - TAIL) if x < n else 1.0 for x, n in sizes]
    return Interval(float(max(lows)), float(max(highs))) if sizes else Interval()


def bootstrap(values: Values, units: int) -> Interval:
    """For a fraction, from its value followed by its resamples'."""
    low, high, _ = spread = percentiles(values, units)
    value = float(values[0])
    if math.isnan(low):
        return spread
    if low == high:  # no resample can show an error that no unit made
        unseen = 1 - TAIL ** (1 / max(units, 1))
        return Interval(max(value - unseen, 0), min(value + unseen, 1), weak=True)
    # A count of independent errors has a variance equal to its mean.
    errors = min(value, 1 - value) ** 2 / np.nanvar(values[1:])
    return Interval(low, high, spread.weak or bool(errors < LEAST_ERRORS))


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


def mean_of_two(rates: Sequence[float], intervals: Sequence[Interval]) -> Interval:
    """For the mean of two independent rates, from the distances to their own bounds."""
    pairs = list(zip(rates, intervals, strict=True))
    down = math.hypot(*(rate - interval.low for rate, interval in pairs))
    up = math.hypot(*(interval.high - rate for rate, interval in pairs))
    return Interval((sum(rates) - down) / 2, (sum(rates) + up) / 2)


def percentiles(values: Values, units: int) -> Interval:
    """For any figure, from its value followed by its resamples'. It always holds the value."""
    value, resampled = float(values[0]), values[1:][~np.isnan(values[1:])]
    if math.isnan(value) or not len(resampled):
        return Interval()
    low, high = np.quantile(resampled, [TAIL, 1 - TAIL]).tolist()
    return Interval(min(low, value), max(high, value), units < LEAST_UNITS)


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
