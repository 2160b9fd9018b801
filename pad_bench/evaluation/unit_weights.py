"""Works out how much a single independent unit, such as a subject, weighs in an estimate.

A bootstrap can only draw the subjects that the test set has. If a detector makes no error on six
subjects, no resample has an error either, and the interval has no width, although a seventh subject
might well fail. Intervals therefore allow for one unseen subject. How far that subject could move
an estimate depends on its weight, which is taken to be that of the heaviest subject that was seen.

For example, ACER is half APCER and half BPCER. With 10 subjects among the attacks and 50 among the
bona fide samples, a subject weighs 0.5 / 10 through its attacks and 0.5 / 50 through its bona fide
samples. A subject with samples of both classes weighs the sum, 0.06.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pad_bench.metrics.tally import SortedScores

Shares = Mapping[SortedScores, float]
"""Maps the samples of a class or species to the coefficient of their error rate in an estimate."""


@dataclass(frozen=True)
class UnitWeights:
    """An estimate as a weighted sum of error rates, from which each unit's weight follows."""

    attacks: Shares
    bona_fide: Shares

    @classmethod
    def mean(cls, members: Sequence[Self]) -> Self:
        """Return the weights in the mean of several estimates, given the weights in each."""
        return cls(
            attacks=_mean_shares([member.attacks for member in members]),
            bona_fide=_mean_shares([member.bona_fide for member in members]),
        )

    @cached_property
    def effective_units(self) -> float:
        """The effective number of units: 1 divided by the largest weight, and at least 1.

        If all units weigh the same, this is simply their number.
        """
        largest = _largest_unit_weight([self.attacks, self.bona_fide])
        return 1 / min(largest, 1) if largest else 1

    @cached_property
    def unseen_variance(self) -> float:
        """The variance that the heaviest unit of each class would add if it had only errors."""
        largest_in_attacks = _largest_unit_weight([self.attacks])
        largest_in_bona_fide = _largest_unit_weight([self.bona_fide])
        return largest_in_attacks**2 + largest_in_bona_fide**2


def _mean_shares(members: Sequence[Shares]) -> Shares:
    mean: dict[SortedScores, float] = defaultdict(float)
    for shares in members:
        for samples, share in shares.items():
            mean[samples] += share / len(members)
    return mean


def _largest_unit_weight(classes: Sequence[Shares]) -> float:
    """Return the largest weight that any unit has in these classes together, or 0 without units.

    The share of each error rate is divided equally among the units behind that rate.
    """
    rates = [
        (samples, share)
        for shares in classes
        for samples, share in shares.items()
        if samples.unit_count
    ]
    if not rates:
        return 0
    last_unit = max(samples.unit_numbers[-1] for samples, _ in rates)
    weight_by_unit: NDArray[np.float64] = np.zeros(1 + last_unit)
    for samples, share in rates:
        weight_by_unit[samples.unit_numbers] += share / samples.unit_count
    return float(weight_by_unit.max())
