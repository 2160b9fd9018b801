"""Draws the bootstrap's resamples of units, and applies them to a set of scored samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Scores
from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Draws, SortedScores, Tally

# The dev set and the test set are resampled independently, each from its own random stream.
DEV = 0
TEST = 1


def draw_resamples(stream: int, units: int, resamples: range, seed: int) -> Draws:
    """Return how often each of `units` units is drawn in each of the numbered resamples.

    A resample draws as many units as there are, with replacement. Resample 0 is the original data,
    with each unit once. `stream` is `DEV` or `TEST`.

    Each resample has its own generator, seeded by its number. Detectors and folds with the same
    units therefore get the same resamples, however those are divided into batches.
    """
    draws = np.ones((len(resamples), units + 1), np.uint8)
    for row, number in zip(draws, resamples, strict=True):
        if number != 0 and units > 1:
            drawn = np.random.default_rng([seed, stream, number]).integers(units, size=units)
            row[:-1] = np.bincount(drawn, minlength=units)
    return draws


@dataclass(frozen=True)
class SortedSet:
    """The samples of a dev or test set, by class and species, sorted once for all resamples."""

    bona_fide: SortedScores
    species: Mapping[str, SortedScores]
    attacks: SortedScores
    """The attacks of all species, pooled."""

    @classmethod
    def of(
        cls,
        scores: Scores,
        species: NDArray[np.integer],
        names: list[str],
        units: NDArray[np.int32],
    ) -> Self:
        """Group the samples by species, and sort each group by score.

        `species` holds each sample's index in `names`, or -1 for bona fide. `units` is as in
        `SortedScores.units`.
        """

        def sort_group(is_member: NDArray[np.bool_]) -> SortedScores:
            return SortedScores.of(scores[is_member], units[:, is_member])

        codes = np.flatnonzero(np.bincount(species[species >= 0]))
        by_species = {names[code]: sort_group(species == code) for code in codes}
        if len(by_species) == 1:
            (attacks,) = by_species.values()
        else:
            attacks = sort_group(species >= 0)
        if not by_species:  # a set without attacks gets one empty species, whose rates are NaN
            by_species = {"": attacks}
        return cls(sort_group(species < 0), dict(sorted(by_species.items())), attacks)

    @property
    def size(self) -> int:
        return len(self.bona_fide.scores) + len(self.attacks.scores)

    def weighted(self, draws: Draws) -> ScoreSet:
        """Return the resampled set, in which each sample counts as often as its unit was drawn."""
        species = {name: Tally(samples, draws) for name, samples in self.species.items()}
        if len(species) == 1:
            (attacks,) = species.values()
        else:
            attacks = Tally(self.attacks, draws)
        return ScoreSet(Tally(self.bona_fide, draws), species, attacks)
