"""The trade-off between the two errors over all thresholds, and the rules that pick one."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pad_bench.api import Scores


class Curve:
    """Error counts at every candidate threshold. Choices use integers, so ties are exact."""

    def __init__(self, bona_fide: Scores, species: Sequence[Scores]) -> None:
        self.bona_fide = np.sort(bona_fide)
        self.species = [np.sort(scores) for scores in species if len(scores)]
        if not len(self.bona_fide) or not self.species:
            raise ValueError("a curve needs a scored sample of each class")
        self.attacks = np.sort(np.concatenate(self.species))
        self.thresholds = _candidates(np.concatenate([self.bona_fide, self.attacks]))
        self.attack_errors = np.searchsorted(self.attacks, self.thresholds)
        self.bona_fide_errors = len(bona_fide) - np.searchsorted(self.bona_fide, self.thresholds)

    def eer_threshold(self) -> float:
        """Where pooled APCER and BPCER are closest; on a tie, the lower threshold."""
        gap = self.attack_errors * len(self.bona_fide) - self.bona_fide_errors * len(self.attacks)
        return float(self.thresholds[np.abs(gap).argmin()])

    def apcer_threshold(self, percent: int) -> float:
        """The highest threshold at which no species' APCER is above `percent`."""
        limit = min(scores[len(scores) * percent // 100] for scores in self.species)
        return float(self.thresholds[np.searchsorted(self.thresholds, limit, "right") - 1])

    def least_acer(self) -> float:
        """The ACER at the threshold that suits these very scores best."""
        worst = np.zeros(len(self.thresholds))
        for scores in self.species:
            np.maximum(worst, np.searchsorted(scores, self.thresholds) / len(scores), out=worst)
        return float((worst + self.bona_fide_errors / len(self.bona_fide)).min() / 2)

    def auc(self) -> float:
        """The share of pairs in which the attack scores higher; an equal pair counts half."""
        below = np.searchsorted(self.bona_fide, self.attacks, "left").sum()
        not_above = np.searchsorted(self.bona_fide, self.attacks, "right").sum()
        return int(below + not_above) / (2 * len(self.attacks) * len(self.bona_fide))


def bona_fide_threshold(bona_fide: Scores, bpcer: Fraction) -> float:
    """The lowest threshold that rejects at most this share of the scored bona fide samples.

    It ignores the attacks, so no monotone rescaling of the scores changes a decision.
    """
    scores = np.sort(bona_fide[~np.isnan(bona_fide)])
    return math.nextafter(scores[-1 - math.floor(bpcer * len(scores))], math.inf)


def _candidates(scores: Scores) -> Scores:
    """One threshold for each way to cut the distinct scores in two, ascending."""
    distinct = np.unique(scores)
    low, high = distinct[:-1], distinct[1:]
    with np.errstate(over="ignore"):
        middle = (low + high) / 2
    middle = np.where((low < middle) & (middle <= high), middle, high)
    return np.concatenate([distinct[:1], middle, [math.nextafter(distinct[-1], math.inf)]])
