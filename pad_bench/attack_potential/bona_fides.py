"""One recogniser's distances between bona fide photos, which give its threshold and its errors."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Scores, UserError

People = NDArray[np.intp]
Counts = NDArray[np.int64]


@dataclass(frozen=True)
class BonaFideDistances:
    """People are given by their numbers, so that a resample can weight them."""

    mated: Scores
    """The distance in each bona fide attempt. NaN is a failed comparison."""
    mated_people: People

    non_mated: Scores
    """The distance from each document to each live photo, and NaN if both are of one person."""
    document_people: People
    photo_people: People

    @property
    def non_mated_count(self) -> int:
        return int((~np.isnan(self.non_mated)).sum())

    def false_matches(self, threshold: float) -> int:
        return int((self.non_mated < threshold).sum())

    def false_non_match_rate(self, threshold: float, drawn: Counts) -> float:
        """`drawn` says how often each person counts. A failed comparison does not match."""
        weights = drawn[self.mated_people]
        return float(~(self.mated < threshold) @ weights / (weights.sum() or np.nan))


class ThresholdAtFmr:
    """Finds the most lenient threshold whose false match rate is within a target."""

    def __init__(self, distances: BonaFideDistances, target: Fraction, people: int) -> None:
        total = distances.non_mated_count
        if not total:
            raise UserError(
                "A threshold needs bona fide pairs of at least two people, with faces. Add some, "
                "or give --thresholds."
            )
        self._target = target
        self.is_under_resolved = target * total < 1

        # Only the closest pairs can decide the threshold, in a resample too.
        kept = min(total, 3 * int(target * total) + 2000)
        closest = np.argsort(distances.non_mated, axis=None, kind="stable")[:kept]
        documents, photos = np.unravel_index(closest, distances.non_mated.shape)
        self._distances = distances.non_mated[documents, photos]
        self._people = distances.document_people[documents], distances.photo_people[photos]
        self._document_counts = np.bincount(distances.document_people, minlength=people)
        self._photo_counts = np.bincount(distances.photo_people, minlength=people)

    def __call__(self, drawn: Counts) -> float:
        """Return the threshold if each person counts as often as `drawn` says."""
        documents, photos = drawn * self._document_counts, drawn * self._photo_counts
        total = int(documents.sum() * photos.sum() - documents @ photos)
        matches = np.cumsum(drawn[self._people[0]] * drawn[self._people[1]])
        first_too_many = int(np.searchsorted(matches, int(self._target * total), side="right"))
        return float(self._distances[min(first_too_many, len(matches) - 1)])
