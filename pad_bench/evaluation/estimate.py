"""One figure with its resamples, and the one interval that they give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pad_bench.evaluation.unit_weights import UnitWeights
from pad_bench.metrics import Values
from pad_bench.metrics.differences import Resampled
from pad_bench.metrics.intervals import (
    Interval,
    SeedNoise,
    bootstrap,
    is_weak,
    with_seed_noise,
)

MIN_ERRORS_OF_A_CLASS = 5


@dataclass
class Estimate:
    values: Values
    """Its value, then that of each resample."""
    weights: UnitWeights
    fewest_units: int
    """The independent units of its smallest class, in the test set or in the dev set."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Its threshold and counts, as columns of its tidy row."""
    errors: tuple[int | None, int | None] = (None, None)
    """Of attacks and of bona fide samples, if it is read at a threshold."""
    takes_worst: bool = False
    """It is the figure of the worst species, or a mean of such figures."""
    rests_on_rule: bool = False
    """It is read at the threshold that the system's rule has fixed."""
    exact: Interval | None = None
    """For a plain rate: takes the place of the bootstrap's interval."""
    at_fixed_threshold: Values | None = None
    """If its threshold comes from a dev set: `values` with only the test set resampled."""
    lowered: Values | None = None
    """For the worst of several species: further resamples, for the lower bound."""
    seeds: SeedNoise = field(default_factory=SeedNoise)

    @property
    def value(self) -> float:
        return float(self.values[0])

    def interval(self) -> Interval:
        if self.exact:
            return with_seed_noise(self.value, self.exact, self.seeds)
        if math.isnan(self.value) or np.isnan(self.values[1:]).all():
            return Interval()
        resamples = [self.values, self.at_fixed_threshold, self.lowered]
        units = self.weights.units
        low, high = bootstrap([each for each in resamples if each is not None], units, self.seeds)
        return Interval(low, high, self.is_weak)

    @property
    def is_weak(self) -> bool:
        """Whether its bootstrap rests on few units or errors."""
        few = any(count is not None and count < MIN_ERRORS_OF_A_CLASS for count in self.errors)
        return few or is_weak(self.values, self.fewest_units)

    def resampled(self, sign: int = 1) -> Resampled:
        """What a paired difference needs of it."""
        fixed = self.values if self.at_fixed_threshold is None else self.at_fixed_threshold
        weights = self.weights
        values = sign * np.array([self.values, fixed])
        return Resampled(values, weights.units, weights.unseen_variance, self.seeds)


def mean_of(members: Sequence[Estimate]) -> Estimate:
    """The mean of those members that have a value. It has no counts or threshold of its own.

    All that goes into the members' intervals is averaged too, so that the mean of equal members
    has their interval.
    """
    if len(members) == 1:
        return members[0]
    facts = {
        "threshold_from": members[0].facts.get("threshold_from"),
        "under_resolved": any(member.facts["under_resolved"] for member in members),
    }
    members = [member for member in members if not math.isnan(member.value)] or members
    mean = Estimate(
        _mean([member.values for member in members]),
        UnitWeights.mean([member.weights for member in members]),
        max(member.fewest_units for member in members),
        facts,
        takes_worst=any(member.takes_worst for member in members),
        rests_on_rule=members[0].rests_on_rule,
    )
    counted = [member.errors for member in members if member.errors[0] is not None]
    if counted:  # the members may share their bona fide samples
        mean.errors = sum(e[0] or 0 for e in counted), max(e[1] or 0 for e in counted)
    exact = [member.exact for member in members if member.exact]
    if len(exact) == len(members):  # which holds however the members are correlated
        lows, highs, _ = zip(*exact, strict=True)
        mean.exact = Interval(math.fsum(lows) / len(exact), math.fsum(highs) / len(exact))
    fixed = [m.at_fixed_threshold for m in members if m.at_fixed_threshold is not None]
    if len(fixed) == len(members):
        mean.at_fixed_threshold = _mean(fixed)
    if any(member.lowered is not None for member in members):
        mean.lowered = _mean([m.values if m.lowered is None else m.lowered for m in members])
    return mean


def mean_over_seeds(members: Sequence[Estimate]) -> Estimate:
    """The mean over trainings, whose interval also covers their noise."""
    mean = mean_of(members)
    values = [member.value for member in members if not math.isnan(member.value)]
    if len(values) < 2:
        return replace(mean, facts=mean.facts | {"seed_sd": math.nan})
    spread = float(np.std(values, ddof=1))
    noise = SeedNoise(spread / math.sqrt(len(values)), len(values) - 1)
    # Every seed is tested on the same samples, so their errors are not further evidence.
    return replace(
        mean, facts=mean.facts | {"seed_sd": spread}, seeds=noise, errors=members[0].errors
    )


def _mean(rows: list[Values]) -> Values:
    values = np.array(rows)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0))
