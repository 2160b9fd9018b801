"""The AUC, the EER and the DET curve of plain arrays of scores, without intervals."""

import numpy as np
import scipy  # which loads each of its slow subpackages on first use
from numpy.typing import NDArray

from pad_bench.api import Scores
from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.resampling import TEST, SortedSet, draw_resamples
from pad_bench.metrics.thresholds import at_eer

MAX_POINTS_PER_CLASS = 1000
MAX_NORMAL_DEVIATE = 5.5
"""A DET plot's axes are in standard normal deviates. This many reach a rate of about 2e-8."""


def auc(bona_fide: Scores, attacks: Scores) -> float:
    """Return the AUC of two arrays, as `ScoreSet.auc` defines it. NaN scores are left out."""
    return float(_score_set(bona_fide, attacks).auc()[0])


def eer(bona_fide: Scores, attacks: Scores) -> float:
    """Return the HTER of two arrays at `thresholds.at_eer`. NaN scores are left out."""
    scores = _score_set(bona_fide, attacks)
    return float(scores.hter(at_eer(scores))[0])


def score_set_without_resamples(
    scores: Scores, species_codes: NDArray[np.intp], species_names: list[str]
) -> ScoreSet:
    """Return the `ScoreSet` in which each sample counts once. Bona fide has the code -1."""
    units = np.arange(len(scores), dtype=np.int32)[None]
    each_sample_once = draw_resamples(TEST, len(scores), range(1), seed=0)
    return SortedSet.of(scores, species_codes, species_names, units).weighted(each_sample_once)


def _score_set(bona_fide: Scores, attacks: Scores) -> ScoreSet:
    species_codes = np.repeat([-1, 0], [len(bona_fide), len(attacks)])
    scores = np.concatenate([bona_fide, attacks])
    return score_set_without_resamples(scores, species_codes, ["attack"])


class DetCurve:
    """The trade-off between APCER and BPCER as the threshold moves. No score may be NaN."""

    def __init__(self, bona_fide: Scores, attacks: Scores) -> None:
        self._bona_fide = np.sort(bona_fide)
        self._attacks = np.sort(attacks)

    def at_thresholds(self, thresholds: Scores) -> tuple[Scores, Scores]:
        """Return the APCER and the BPCER at each threshold."""
        apcer = np.searchsorted(self._attacks, thresholds) / max(len(self._attacks), 1)
        accepted = np.searchsorted(self._bona_fide, thresholds) / max(len(self._bona_fide), 1)
        return apcer, 1 - accepted

    def bpcer_at(self, apcers: Scores) -> Scores:
        """Return the lowest BPCER that can be reached within each APCER, which must be below 1."""
        thresholds = self._attacks[(apcers * len(self._attacks)).astype(int)]
        return self.at_thresholds(thresholds)[1]

    def points(self) -> tuple[Scores, Scores]:
        """Return the APCER and the BPCER at rising thresholds, for a plot.

        Every score is a threshold. For a large class, this picks as many as a plot can show,
        evenly spaced on a DET plot's axis.
        """
        thresholds = [np.array([np.inf])]
        for scores in (self._bona_fide, self._attacks):
            if len(scores) > MAX_POINTS_PER_CLASS:
                deviates = np.linspace(
                    -MAX_NORMAL_DEVIATE, MAX_NORMAL_DEVIATE, MAX_POINTS_PER_CLASS
                )
                quantiles = scipy.special.ndtr(deviates)
                scores = scores[(quantiles * len(scores)).astype(int)]
            thresholds += [scores, np.nextafter(scores, np.inf)]
        return self.at_thresholds(np.unique(np.concatenate(thresholds)))
