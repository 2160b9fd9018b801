"""A set's error rates. A sample is called an attack when score >= threshold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pad_bench.metrics.tally import Counts, Tally, Values, share


@dataclass(frozen=True)
class ScoreSet:
    """The bona fide samples of one set, and its attacks by species.

    A non-response counts in `apnrr` and `bpnrr` and is left out of every other rate.
    """

    bona_fide: Tally
    species: Mapping[str, Tally]
    attacks: Tally
    """All species pooled."""
    _wins: dict[Tally, Counts] = field(default_factory=dict)

    def only(self, species: str) -> "ScoreSet":
        """One species against all bona fide samples."""
        attacks = self.species[species]
        return ScoreSet(self.bona_fide, {species: attacks}, attacks, self._wins)

    @property
    def is_all_scored(self) -> bool:
        classes = (self.bona_fide.ranked, self.attacks.ranked)
        return all(ranked.scored == len(ranked.scores) for ranked in classes)

    def rejecting_non_responses(self) -> "ScoreSet":
        """The set as a real gate treats it: a sample without a score is called an attack."""
        return ScoreSet(
            self.bona_fide.rejecting_non_responses(),
            {name: tally.rejecting_non_responses() for name, tally in self.species.items()},
            self.attacks.rejecting_non_responses(),
        )

    def apcer(self, threshold: Values) -> Values:
        """Of the worst species that has a score."""
        return _worst([_accepted(tally, threshold) for tally in self.species.values()])

    def apcer_pooled(self, threshold: Values) -> Values:
        return _accepted(self.attacks, threshold)

    def bpcer(self, threshold: Values) -> Values:
        rate = share(self.bona_fide.total - self.bona_fide.below(threshold), self.bona_fide.total)
        return np.where(np.isnan(threshold), np.nan, rate)

    def acer(self, threshold: Values) -> Values:
        return (self.apcer(threshold) + self.bpcer(threshold)) / 2

    def hter(self, threshold: Values) -> Values:
        return (self.apcer_pooled(threshold) + self.bpcer(threshold)) / 2

    def apnrr(self) -> Values:
        return _unanswered(self.attacks)

    def apnrr_worst(self) -> Values:
        return _worst([_unanswered(tally) for tally in self.species.values()])

    def bpnrr(self) -> Values:
        return _unanswered(self.bona_fide)

    def auc(self) -> Values:
        """The share of pairs in which the attack scores higher; an equal pair counts half."""
        for tally in self.species.values():
            if tally not in self._wins:
                self._wins[tally] = tally.half_wins(self.bona_fide)
        wins = np.sum([self._wins[tally] for tally in self.species.values()], axis=0)
        return share(wins, 2 * self.attacks.total * self.bona_fide.total)

    @cached_property
    def has_both_classes(self) -> "np.typing.NDArray[np.bool_]":
        return (self.bona_fide.total > 0) & (self.attacks.total > 0)


def _accepted(attacks: Tally, threshold: Values) -> Values:
    return np.where(np.isnan(threshold), np.nan, share(attacks.below(threshold), attacks.total))


def _unanswered(tally: Tally) -> Values:
    return share(tally.presented - tally.total, tally.presented)


def _worst(rates: list[Values]) -> Values:
    return np.asarray(np.fmax.reduce(rates))
