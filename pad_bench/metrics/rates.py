"""Error rates at a given threshold. A sample is called an attack when score >= threshold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pad_bench.api import Scores
from pad_bench.metrics.curve import Curve


class ScoreSet:
    """The scores of one set's bona fide samples, and of its attacks by species.

    NaN is a non-response. It counts in `apnrr` and `bpnrr` and is left out of every other rate.
    A rate over no scored sample is NaN.
    """

    def __init__(self, bona_fide: ArrayLike, attacks: Mapping[str, ArrayLike]) -> None:
        self.bona_fide: Scores = np.asarray(bona_fide, dtype=np.float64)
        self.attacks: dict[str, Scores] = {
            species: np.asarray(scores, dtype=np.float64) for species, scores in attacks.items()
        }

    @cached_property
    def pooled(self) -> Scores:
        return np.concatenate([np.empty(0), *self.attacks.values()])

    @cached_property
    def curve(self) -> Curve:
        return Curve(_scored(self.bona_fide), [_scored(s) for s in self.attacks.values()])

    def only(self, species: str) -> "ScoreSet":
        """One species against all bona fide samples."""
        return ScoreSet(self.bona_fide, {species: self.attacks[species]})

    def rejecting_non_responses(self) -> "ScoreSet":
        """The set as a real gate treats it: a sample without a score is called an attack."""
        top = np.finfo(np.float64).max
        return ScoreSet(
            np.nan_to_num(self.bona_fide, nan=top),
            {species: np.nan_to_num(scores, nan=top) for species, scores in self.attacks.items()},
        )

    def apcer(self, threshold: float) -> float:
        """APCER of the worst species."""
        rates = [_share(_scored(scores) < threshold) for scores in self.attacks.values()]
        return max((rate for rate in rates if not math.isnan(rate)), default=math.nan)

    def apcer_pooled(self, threshold: float) -> float:
        return _share(_scored(self.pooled) < threshold)

    def bpcer(self, threshold: float) -> float:
        return _share(_scored(self.bona_fide) >= threshold)

    def acer(self, threshold: float) -> float:
        return (self.apcer(threshold) + self.bpcer(threshold)) / 2

    def hter(self, threshold: float) -> float:
        return (self.apcer_pooled(threshold) + self.bpcer(threshold)) / 2

    def apnrr(self) -> float:
        return _share(np.isnan(self.pooled))

    def bpnrr(self) -> float:
        return _share(np.isnan(self.bona_fide))

    @property
    def has_both_classes(self) -> bool:
        """Whether each class has a scored sample, which `curve` needs."""
        return not (np.isnan(self.bona_fide).all() or np.isnan(self.pooled).all())


@dataclass(frozen=True)
class Evaluation:
    """What a metric is computed from: a whole test set, or one of its species."""

    test: ScoreSet
    dev: ScoreSet
    threshold: float
    """Fixed on `dev` by the protocol's rule."""


def _scored(scores: Scores) -> Scores:
    return scores[~np.isnan(scores)]


def _share(hits: "np.typing.NDArray[np.bool_]") -> float:
    return int(hits.sum()) / len(hits) if len(hits) else math.nan
