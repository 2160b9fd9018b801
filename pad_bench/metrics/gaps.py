"""The largest difference and ratio between several groups' rates, with 95% intervals.

The interval of each pair of groups is built from the two rates' own intervals, by the method of
variance estimates recovery (MOVER). Unlike a bootstrap, that also works for a group without errors.

The true largest gap belongs to one of the pairs, so the largest of their upper bounds covers it.
Every pair is one more chance for a lower bound to be too high, so the lower bounds come from wider
intervals, whose tail probability is `tail_for_lower_bound`.
"""

from typing import NamedTuple

import numpy as np

from pad_bench.metrics.intervals import TAIL, Interval
from pad_bench.metrics.tally import Values


class GroupRates(NamedTuple):
    """Each group's rate, with its bounds."""

    values: Values
    lows: Values
    highs: Values


def tail_for_lower_bound(group_count: int) -> float:
    pair_count = group_count * (group_count - 1) // 2
    return TAIL / max(pair_count, 1)


def largest_gap(rates: GroupRates, widened: GroupRates) -> tuple[float, Interval]:
    """Return the highest rate minus the lowest. `widened` has the bounds for the lower bound."""
    low = _of_pairs(_difference_lower_bounds(widened)).max()
    high = -_of_pairs(_difference_lower_bounds(rates)).min()
    return float(np.ptp(rates.values)), Interval(max(float(low), 0), min(float(high), 1))


def clearest_pair(widened: GroupRates) -> tuple[int, int]:
    """Return the positions of the higher and the lower group that give the gap's lower bound."""
    bounds = _difference_lower_bounds(widened)
    np.fill_diagonal(bounds, -np.inf)
    higher, lower = np.unravel_index(bounds.argmax(), bounds.shape)
    return int(higher), int(lower)


def largest_ratio(rates: GroupRates, widened: GroupRates) -> tuple[float, Interval]:
    """Return the highest rate over the lowest: infinite if only that is 0, and NaN if all are."""
    low = _of_pairs(_ratio_lower_bounds(widened)).max()
    with np.errstate(divide="ignore", invalid="ignore"):
        high = 1 / _of_pairs(_ratio_lower_bounds(rates)).min()
        ratio = rates.values.max() / rates.values.min()
    return float(ratio), Interval(max(float(low), 1), float(high))


def _difference_lower_bounds(rates: GroupRates) -> Values:
    """Return the lower bound of rate i minus rate j, at [i, j]. Its negative bounds j minus i."""
    first, second = rates.values[:, None], rates.values
    return np.asarray(first - second - np.hypot(first - rates.lows[:, None], rates.highs - second))


def _ratio_lower_bounds(rates: GroupRates) -> Values:
    """Return the lower bound of rate i over rate j, at [i, j]. Its inverse bounds j over i.

    It is the ratio R at which the lower bound of the difference "rate i - R * rate j" is 0.
    """
    product = np.outer(rates.values, rates.values)
    first_term = (rates.lows * (2 * rates.values - rates.lows))[:, None]
    second_term = rates.highs * (2 * rates.values - rates.highs)
    divisor = product + np.sqrt(np.maximum(product**2 - first_term * second_term, 0))
    return np.divide(first_term, divisor, out=np.zeros_like(product), where=divisor > 0)


def _of_pairs(matrix: Values) -> Values:
    """Return the entries for two different groups."""
    return np.asarray(matrix[~np.eye(len(matrix), dtype=bool)])
