"""The formulas of MMPMR, FMMPMR and the morphing attack potential. See docs/vulnerability.md."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pad_bench.attack_potential.comparisons import Comparisons, starts

MAX_ATTEMPTS = 50
"""The morphing attack potential has at most this many rows, as in the public MAP tool."""

Floats = NDArray[np.float64]


class Rates(NamedTuple):
    """The rates of some morphs. The first three have one value for each recogniser."""

    mmpmr: Floats
    prodavg_mmpmr: Floats
    fmmpmr: Floats
    attack_potential: Floats
    """Entry [r - 1, c - 1] is the share of morphs that c recognisers each accept in r attempts."""


@dataclass(frozen=True)
class MorphOutcomes:
    """What each recogniser made of each morph. The arrays' shape is (recognisers, morphs)."""

    fewest_matches: NDArray[np.intp]
    """The matching live photos of the contributor who has the fewest."""

    fewest_matches_ranked: NDArray[np.intp]
    """The same, with each morph's recognisers ordered from the most matches to the fewest."""

    product_of_shares: Floats
    """The product, over the contributors, of the share of their live photos that match."""

    joint_matches: NDArray[np.intp]
    """The number of positions at which the live photos of all contributors match."""


class RateCounter:
    """Counts the matches in some comparisons, at any thresholds and with any weights."""

    def __init__(self, comparisons: Comparisons) -> None:
        photos, contributors = comparisons.photo_counts, comparisons.contributor_counts
        self._photos, self._contributors = photos, contributors
        self._first_photos, self._first_contributors = starts(photos), starts(contributors)

        # A slot is one position in one morph, at which every contributor has a live photo.
        self._slot_counts = np.minimum.reduceat(photos, self._first_contributors)
        morph = np.repeat(np.repeat(np.arange(len(contributors)), contributors), photos)
        position = np.arange(photos.sum()) - np.repeat(self._first_photos, photos)
        self._is_in_slot = position < self._slot_counts[morph]
        self._slots = (starts(self._slot_counts)[morph] + position)[self._is_in_slot]

        self.attempts = min(int(photos.min()), MAX_ATTEMPTS)
        """The number of rows of the attack potential."""

    def outcomes(self, is_match: NDArray[np.bool_]) -> MorphOutcomes:
        """`is_match` has the shape of `Comparisons.scores`."""
        matches = np.add.reduceat(is_match.astype(np.intp), self._first_photos, axis=1)
        fewest = np.minimum.reduceat(matches, self._first_contributors, axis=1)
        product = np.multiply.reduceat(matches / self._photos, self._first_contributors, axis=1)

        needed = np.repeat(self._contributors, self._slot_counts)
        is_joint = [np.bincount(self._slots, row[self._is_in_slot]) == needed for row in is_match]
        joint = np.add.reduceat(np.array(is_joint, np.intp), starts(self._slot_counts), axis=1)
        return MorphOutcomes(fewest, np.sort(fewest, axis=0)[::-1], product, joint)

    def rates(self, outcomes: MorphOutcomes, weights: Floats) -> Rates:
        """Return the rates with each morph counted `weights` times. They are NaN if none is."""
        total = weights.sum() or np.nan
        columns = []
        for fewest in outcomes.fewest_matches_ranked:
            exactly = np.bincount(np.minimum(fewest, self.attempts), weights, self.attempts + 1)
            at_least = np.cumsum(exactly[::-1])[::-1]
            columns.append(at_least[1:] / total)
        return Rates(
            mmpmr=(outcomes.fewest_matches > 0) @ weights / total,
            prodavg_mmpmr=outcomes.product_of_shares @ weights / total,
            fmmpmr=outcomes.joint_matches @ weights / (self._slot_counts @ weights or np.nan),
            attack_potential=np.transpose(columns),
        )
