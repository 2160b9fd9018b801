"""Ranks that noise does not decide: neither that of the test subjects nor that of training."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from pad_bench.metrics.intervals import TAIL

Floats = NDArray[np.float64]


class _Means(NamedTuple):
    """One row for each system."""

    figures: Floats
    variance: Floats
    """Of its mean over the seeds."""
    freedom: Floats

    @classmethod
    def of(cls, systems: Sequence[Floats]) -> Self:
        seeds = np.array([len(system) for system in systems], float)
        variance = [system[:, 0].var(ddof=1) if len(system) > 1 else 0 for system in systems]
        figures = np.array([system.mean(0) for system in systems])
        return cls(figures, variance / seeds, np.maximum(seeds - 1, 1))


def ranks(systems: Sequence[Floats], units: int) -> list[int]:
    """1 plus the number of systems that are significantly lower, corrected for all pairs.

    A system has a row for each seed: its figure, then that of each resample, which all share.
    """
    means, count = _Means.of(systems), len(systems)
    gaps, chances = np.concatenate([_against_later(means, i, units) for i in range(count)], axis=1)
    beaten = np.where(gaps > 0, *np.triu_indices(count, 1))[holm(chances)]
    return list(map(int, 1 + np.bincount(beaten, minlength=count)))


def better_than(baseline: Floats, systems: Sequence[Floats], units: int) -> list[bool]:
    gaps, chances = _against_later(_Means.of([baseline, *systems]), 0, units)
    return list(map(bool, holm(chances) & (gaps > 0)))


def holm(chances: Floats) -> NDArray[np.bool_]:
    """Which p-values are significant, with a 5% chance of any false finding among them all."""
    order = np.argsort(chances)
    passes = chances[order] <= 2 * TAIL / np.arange(len(chances), 0, -1)
    significant = np.empty(len(chances), bool)
    significant[order] = np.logical_and.accumulate(passes)
    return significant


def _against_later(means: _Means, one: int, units: int) -> Floats:
    """How far one system lies above each later one, and each difference's p-value by Welch."""
    later = slice(one + 1, None)
    gaps = (means.figures[one] - means.figures[later]).round(14)
    # From the bootstrap's standard error, since its percentiles are too coarse for many pairs.
    subjects = np.maximum(np.nanvar(gaps[:, 1:], axis=1), 1e-28)
    variance = subjects + means.variance[one] + means.variance[later]
    unsure = means.variance**2 / means.freedom
    freedom = variance**2 / (subjects**2 / max(units - 1, 1) + unsure[one] + unsure[later])
    chances = 2 * stdtr(freedom, -np.abs(gaps[:, 0]) / np.sqrt(variance))
    # Even where all units agree, each had an even chance of leaning that way.
    return np.array([gaps[:, 0], np.maximum(chances, 2 * 0.5**units)])
