"""Ranks that noise does not decide.

Each row of `figures` is a system's figure, then that of each resample. All rows share their
resamples, and lower is better.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from pad_bench.metrics.intervals import TAIL

Floats = NDArray[np.float64]


def ranks(figures: Floats, units: int) -> list[int]:
    """1 plus the number of systems that are significantly better, corrected for all pairs."""
    tests = [_paired(figures[index], figures[index + 1 :], units) for index in range(len(figures))]
    gaps, chances = np.concatenate(tests, axis=1)
    beaten = np.where(gaps > 0, *np.triu_indices(len(figures), 1))[holm(chances)]
    return list(map(int, 1 + np.bincount(beaten, minlength=len(figures))))


def better_than(baseline: Floats, figures: Floats, units: int) -> list[bool]:
    gaps, chances = _paired(baseline, figures, units)
    return list(map(bool, holm(chances) & (gaps > 0)))


def holm(chances: Floats) -> NDArray[np.bool_]:
    """Which p-values are significant, with a 5% chance of any false finding among them all."""
    order = np.argsort(chances)
    passes = chances[order] <= 2 * TAIL / np.arange(len(chances), 0, -1)
    significant = np.empty(len(chances), bool)
    significant[order] = np.logical_and.accumulate(passes)
    return significant


def _paired(one: Floats, others: Floats, units: int) -> Floats:
    """How far `one` lies above each of the others, and each difference's p-value."""
    gaps = (one - others).round(14)
    # From the bootstrap's standard error, since its percentiles are too coarse for many pairs.
    errors = np.maximum(np.nanstd(gaps[:, 1:], axis=1), 1e-14)
    chances = 2 * stdtr(max(units - 1, 1), -np.abs(gaps[:, 0]) / errors)
    # Even where all units agree, each had an even chance of leaning that way.
    return np.array([gaps[:, 0], np.maximum(chances, 2 * 0.5**units)])
