"""Ranks that noise does not decide: neither that of the test subjects nor that of training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pad_bench.metrics.differences import Floats, PairedSystems, Resampled
from pad_bench.metrics.intervals import TAIL


def ranks(systems: Sequence[Resampled]) -> list[int]:
    """1 plus the number of systems that are significantly lower, corrected for all pairs."""
    paired, count = PairedSystems.of(systems), len(systems)
    pairs = [paired.later_minus(one) for one in range(count)]
    gaps = np.concatenate([pair.value for pair in pairs])
    significant = holm(np.concatenate([pair.p_value() for pair in pairs]))
    higher = np.where(gaps < 0, *np.triu_indices(count, 1))
    return list(map(int, 1 + np.bincount(higher[significant], minlength=count)))


def better_than(baseline: Resampled, systems: Sequence[Resampled]) -> list[bool]:
    """Whether each system is significantly lower than the baseline, corrected for their number."""
    pairs = PairedSystems.of([baseline, *systems]).later_minus(0)
    return list(map(bool, holm(pairs.p_value()) & (pairs.value < 0)))


def holm(chances: Floats) -> NDArray[np.bool_]:
    """Which p-values are significant, with a 5% chance of any false finding among them all."""
    order = np.argsort(chances)
    passes = chances[order] <= 2 * TAIL / np.arange(len(chances), 0, -1)
    significant = np.empty(len(chances), bool)
    significant[order] = np.logical_and.accumulate(passes)
    return significant
