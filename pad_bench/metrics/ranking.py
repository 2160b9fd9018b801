"""Ranks systems by their significant differences alone. A lower value counts as better.

Neither the choice of test subjects nor the randomness of training should decide a rank.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pad_bench.metrics.differences import Floats, PairedSystems, Resampled
from pad_bench.metrics.intervals import TAIL


def who_beats_whom(systems: Sequence[Resampled]) -> NDArray[np.bool_]:
    """Return a matrix that is True at `[i, j]` if system i is significantly better than system j.

    The tests are corrected for the number of pairs.
    """
    count = len(systems)
    paired = PairedSystems.of(systems)
    comparisons = [paired.differences_from(index) for index in range(count)]
    # These arrays have one entry for each pair, in the order (0, 1), (0, 2), ..., (1, 2), ...
    earlier, later = np.triu_indices(count, 1)
    differences = np.concatenate([comparison.value for comparison in comparisons])
    is_significant = holm(np.concatenate([comparison.p_value() for comparison in comparisons]))
    beats = np.zeros((count, count), bool)
    beats[later, earlier] = is_significant & (differences < 0)
    beats[earlier, later] = is_significant & (differences >= 0)
    return beats


def better_than(baseline: Resampled, systems: Sequence[Resampled]) -> list[bool]:
    """Return for each system whether it is significantly better than the baseline.

    The tests are corrected for the number of systems.
    """
    differences = PairedSystems.of([baseline, *systems]).differences_from(0)
    is_better = holm(differences.p_value()) & (differences.value < 0)
    return [bool(flag) for flag in is_better]


def holm(p_values: Floats) -> NDArray[np.bool_]:
    """Return which p-values are significant by Holm's method.

    The chance of any false finding among all of them is at most 5%.
    """
    order = np.argsort(p_values)
    tests_remaining = np.arange(len(p_values), 0, -1)
    passes = p_values[order] <= 2 * TAIL / tests_remaining
    is_significant = np.empty(len(p_values), bool)
    is_significant[order] = np.logical_and.accumulate(passes)  # stop at the first that fails
    return is_significant
