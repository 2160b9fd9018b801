"""How much a single independent unit, such as a subject, weighs in a figure.

The units that a test set happens to lack could move a figure by about that much. A bootstrap
cannot see them, so intervals allow for them apart.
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
"""Each class or species, with the share of the figure that its rate makes up."""


@dataclass(frozen=True)
class UnitWeights:
    attacks: Shares
    bona_fide: Shares

    @classmethod
    def mean(cls, members: Sequence[Self]) -> Self:
        attacks: dict[SortedScores, float] = defaultdict(float)
        bona_fide: dict[SortedScores, float] = defaultdict(float)
        for member in members:
            for total, shares in [(attacks, member.attacks), (bona_fide, member.bona_fide)]:
                for ranked, share in shares.items():
                    total[ranked] += share / len(members)
        return cls(attacks, bona_fide)

    @cached_property
    def units(self) -> float:
        """The number of equal units of which each would weigh as much as the heaviest one here."""
        heaviest = _heaviest([self.attacks, self.bona_fide])
        return 1 / min(heaviest, 1) if heaviest else 1

    @cached_property
    def unseen_variance(self) -> float:
        """The variance that the heaviest unit of each class would add if it were all wrong."""
        return _heaviest([self.attacks]) ** 2 + _heaviest([self.bona_fide]) ** 2


def _heaviest(classes: Sequence[Shares]) -> float:
    parts = [item for shares in classes for item in shares.items() if item[0].independent]
    if not parts:
        return 0
    weights: NDArray[np.float64] = np.zeros(1 + max(ranked.unit_numbers[-1] for ranked, _ in parts))
    for ranked, share in parts:
        weights[ranked.unit_numbers] += share / ranked.independent
    return float(weights.max())
