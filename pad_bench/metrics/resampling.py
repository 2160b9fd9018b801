"""The bootstrap's draws, and a set of samples that is weighted by them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Scores
from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Draws, SortedScores, Tally

DEV, TEST = range(2)
"""What is drawn. Each has a random stream of its own."""


def draw(what: int, units: int, resamples: range, seed: int) -> Draws:
    """As many units as there are, with replacement. Resample 0 is each unit once.

    A resample depends on its number alone, so detectors and folds with equal units share it.
    """
    draws = np.ones((len(resamples), units + 1), np.uint8)
    for row, number in zip(draws, resamples, strict=True):
        if number and units > 1:
            drawn = np.random.default_rng([seed, what, number]).integers(units, size=units)
            row[:-1] = np.bincount(drawn, minlength=units)
    return draws


@dataclass(frozen=True)
class SortedSet:
    """A set's samples, sorted once."""

    bona_fide: SortedScores
    species: Mapping[str, SortedScores]
    attacks: SortedScores

    @classmethod
    def of(
        cls,
        scores: Scores,
        species: NDArray[np.integer],
        names: list[str],
        units: NDArray[np.int32],
    ) -> Self:
        """`species` has each sample's index in `names`, or -1 for bona fide."""

        def ranked(members: NDArray[np.bool_]) -> SortedScores:
            return SortedScores.of(scores[members], units[:, members])

        present = {names[code]: ranked(species == code) for code in np.unique(species) if code >= 0}
        pooled = next(iter(present.values())) if len(present) == 1 else ranked(species >= 0)
        # A set of bona fide samples alone gets one empty species, whose rates are NaN.
        return cls(ranked(species < 0), dict(sorted(present.items())) or {"": pooled}, pooled)

    def weighted(self, draws: Draws) -> ScoreSet:
        species = {name: Tally(ranked, draws) for name, ranked in self.species.items()}
        pooled = next(iter(species.values())) if len(species) == 1 else Tally(self.attacks, draws)
        return ScoreSet(Tally(self.bona_fide, draws), species, pooled)
