"""Ranks that noise does not decide."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from pad_bench.metrics.intervals import TAIL


def ranks(figures: NDArray[np.float64], units: int) -> list[int]:
    """1 plus the number of systems that are significantly lower, with Holm's correction.

    Each row is a system's figure, then that of each resample. All rows share their resamples.
    """
    count = len(figures)
    if count < 2:
        return [1] * count
    one, other = np.triu_indices(count, 1)
    gaps = (figures[one, 0] - figures[other, 0]).round(14)
    errors = np.concatenate(
        [np.nanstd(figures[i, 1:] - figures[i + 1 :, 1:], axis=1) for i in range(count - 1)]
    )
    # From the bootstrap's standard error, since its percentiles are too coarse for many pairs.
    chances = 2 * stdtr(max(units - 1, 1), -np.abs(gaps) / np.maximum(errors, 1e-14))
    # Even where all units agree, each had an even chance of leaning that way.
    significant = holm(np.maximum(chances, 2 * 0.5**units))
    beaten = np.where(gaps > 0, one, other)[significant]
    return list(map(int, 1 + np.bincount(beaten, minlength=count)))


def holm(chances: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which p-values are significant, with a 5% chance of any false finding among them all."""
    order = np.argsort(chances)
    passes = chances[order] <= 2 * TAIL / np.arange(len(chances), 0, -1)
    significant = np.empty(len(chances), bool)
    significant[order] = np.logical_and.accumulate(passes)
    return significant
