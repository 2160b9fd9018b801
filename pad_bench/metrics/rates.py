"""The error rates of a dev or test set. A sample is rejected when score >= threshold."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pad_bench.metrics.tally import Counts, Tally, Values, share


@dataclass(frozen=True)
class ScoreSet:
    """The bona fide samples of one set and its attacks by species, in a batch of resamples.

    Each rate is a fraction, with one value for each resample. It is NaN where the threshold is NaN,
    or where the resample has no sample to compute it from. A non-response counts in `apnrr` and
    `bpnrr`, and is left out of every other rate.
    """

    bona_fide: Tally
    species: Mapping[str, Tally]
    attacks: Tally
    """The attacks of all species, pooled."""
    _doubled_wins: dict[Tally, Counts] = field(default_factory=dict)
    """A cache of each species' `doubled_wins` for the AUC. The sets from `only` share it."""
    thresholds: dict[Hashable, Values] = field(default_factory=dict, compare=False)
    """The thresholds that `thresholds.py` has found on this set. Several metrics use each one."""

    def only(self, species: str) -> "ScoreSet":
        """Return the set of one species' attacks and all bona fide samples."""
        attacks = self.species[species]
        return ScoreSet(self.bona_fide, {species: attacks}, attacks, self._doubled_wins)

    @cached_property
    def is_all_scored(self) -> bool:
        """True if the set has no non-response."""
        classes = (self.bona_fide.samples, self.attacks.samples)
        return all(samples.scored_count == len(samples.scores) for samples in classes)

    def rejecting_non_responses(self) -> "ScoreSet":
        """Return the set in which samples without a score are rejected, as at an access gate."""
        return ScoreSet(
            self.bona_fide.rejecting_non_responses(),
            {name: tally.rejecting_non_responses() for name, tally in self.species.items()},
            self.attacks.rejecting_non_responses(),
        )

    def apcer(self, threshold: Values) -> Values:
        """Return the share of accepted attacks for the worst species that has any score."""
        return _worst([_acceptance_rate(tally, threshold) for tally in self.species.values()])

    def apcer_pooled(self, threshold: Values) -> Values:
        """Return the share of all attacks that are accepted, whatever their species."""
        return _acceptance_rate(self.attacks, threshold)

    def bpcer(self, threshold: Values) -> Values:
        """Return the share of bona fide samples that are rejected."""
        rejected = self.bona_fide.scored_count - self.bona_fide.below(threshold)
        return np.where(np.isnan(threshold), np.nan, share(rejected, self.bona_fide.scored_count))

    def acer(self, threshold: Values) -> Values:
        """Return the mean of the worst species' APCER and the BPCER."""
        return (self.apcer(threshold) + self.bpcer(threshold)) / 2

    def hter(self, threshold: Values) -> Values:
        """Return the mean of the pooled APCER and the BPCER."""
        return (self.apcer_pooled(threshold) + self.bpcer(threshold)) / 2

    def apnrr(self) -> Values:
        """Return the share of all attacks that got no score."""
        return _non_response_rate(self.attacks)

    def apnrr_worst(self) -> Values:
        """Return the largest share of any one species' attacks that got no score."""
        return _worst([_non_response_rate(tally) for tally in self.species.values()])

    def bpnrr(self) -> Values:
        """Return the share of bona fide samples that got no score."""
        return _non_response_rate(self.bona_fide)

    def auc(self) -> Values:
        """Return the share of (attack, bona fide) pairs in which the attack scores higher.

        A pair with equal scores counts as half.
        """
        for tally in self.species.values():
            if tally not in self._doubled_wins:
                self._doubled_wins[tally] = tally.doubled_wins(self.bona_fide)
        doubled_wins = np.sum(
            [self._doubled_wins[tally] for tally in self.species.values()], axis=0
        )
        return share(doubled_wins, 2 * self.attacks.scored_count * self.bona_fide.scored_count)

    @cached_property
    def has_both_classes(self) -> NDArray[np.bool_]:
        """True for each resample that has scored samples of both classes."""
        return (self.bona_fide.scored_count > 0) & (self.attacks.scored_count > 0)


def _acceptance_rate(attacks: Tally, threshold: Values) -> Values:
    return np.where(
        np.isnan(threshold), np.nan, share(attacks.below(threshold), attacks.scored_count)
    )


def _non_response_rate(tally: Tally) -> Values:
    return share(tally.presented_count - tally.scored_count, tally.presented_count)


def _worst(rates: list[Values]) -> Values:
    """Return the largest of the rates in each resample, ignoring NaN."""
    return rates[0] if len(rates) == 1 else np.asarray(np.fmax.reduce(rates))
