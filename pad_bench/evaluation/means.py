"""Averages estimates over species, test sets, folds and training seeds.

All estimates are computed on the same bootstrap draws. The mean in one resample is therefore simply
the mean of the members' values in that resample. This keeps the correlation between members that
share subjects, such as two species that are compared with the same bona fide samples.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pad_bench.evaluation.estimate import ErrorCounts, Estimate, EstimateDetails
from pad_bench.evaluation.keys import HEADLINE, Aggregate, EstimateKey
from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.unit_weights import UnitWeights
from pad_bench.metrics import Values
from pad_bench.metrics.intervals import Interval, SeedNoise
from pad_bench.splits.protocol import BOTH_ROLES

Estimates = dict[EstimateKey, Estimate]
EstimatesBySeed = dict[int, Estimates]
"""The estimates of one system, separately for each training seed."""


def add_means(system: SystemScores, estimates: Estimates) -> None:
    """Add the means over species, test sets and folds to the estimates of one training seed."""
    headline_key = system.headline_key
    per_species = {key: estimates[key] for key in estimates if key.attack is not Aggregate.ALL}
    if system.tests_each_attack:
        estimates.update(_means(per_species, test_set=Aggregate.MEAN, attack=Aggregate.MEAN))
    else:
        estimates.update(_means(per_species, attack=Aggregate.MEAN))
        unseen_species = system.unseen_species()
        unseen = {key: per_species[key] for key in per_species if key.attack in unseen_species}
        estimates.update(_means(unseen, attack=Aggregate.MEAN_UNSEEN))
        if headline_key.test_set is Aggregate.MEAN:
            estimates.update(_means(estimates, test_set=Aggregate.MEAN))

    # The headline was measured on every part of the scores, because its means needed that. Only
    # the part that the protocol ranks by is reported under that name.
    for key in list(estimates):
        is_of_role = headline_key.test_set == BOTH_ROLES and key.test_set != BOTH_ROLES
        is_ranked = key.attack == headline_key.attack and not (key.as_distributed or is_of_role)
        if key.metric == HEADLINE and not is_ranked:
            del estimates[key]

    # A mean over only some of the folds would be mistaken for the mean over all of them.
    if system.recipes and set(system.folds) == set(system.recipes[0].all_folds):
        estimates.update(_means(estimates, fold=Aggregate.MEAN))


def average_over_seeds(by_seed: EstimatesBySeed) -> Estimates:
    """Return the mean of each estimate over the training seeds."""
    members_by_key = defaultdict(list)
    for _, estimates in sorted(by_seed.items()):
        for key, estimate in estimates.items():
            members_by_key[key].append(estimate)
    return {key: _mean_with_seed_noise(members) for key, members in members_by_key.items()}


def _means(
    estimates: Estimates,
    *,
    fold: Aggregate | None = None,
    test_set: Aggregate | None = None,
    attack: Aggregate | None = None,
) -> Estimates:
    """Return the means over the fields of the key that are given.

    For example, `fold=Over.MEAN` averages the estimates that differ only in their fold, and returns
    each mean under a key that has `Over.MEAN` as its fold.
    """
    members_by_key = defaultdict(list)
    for key, estimate in estimates.items():
        key_of_mean = EstimateKey(
            key.metric,
            fold or key.fold,
            test_set or key.test_set,
            attack or key.attack,
            key.as_distributed,
            key.group,
        )
        members_by_key[key_of_mean].append(estimate)
    return {key: _mean_estimate(members) for key, members in members_by_key.items()}


def _mean_estimate(members: Sequence[Estimate]) -> Estimate:
    """Return the mean of the members that have a value. It reports no counts and no threshold.

    Everything that goes into the members' intervals is averaged too, so that a mean of equal
    members has the same interval as each of them. A single member is returned as it is.
    """
    if len(members) == 1:
        return members[0]
    details = EstimateDetails(
        threshold_from=members[0].details.threshold_from,
        under_resolved=any(member.details.under_resolved for member in members),
    )
    if defined := [member for member in members if not math.isnan(member.value)]:
        members = defined
    return Estimate(
        values=_mean_series([member.values for member in members]),
        weights=UnitWeights.mean([member.weights for member in members]),
        # A mean is flagged as resting on few units only if every one of its members is.
        fewest_units=max(member.fewest_units for member in members),
        details=details,
        errors=_combined_errors(members),
        is_of_worst_species=any(member.is_of_worst_species for member in members),
        uses_rule_threshold=members[0].uses_rule_threshold,
        rate_interval=_mean_rate_interval(members),
        values_at_fixed_threshold=_mean_at_fixed_threshold(members),
        values_for_lower_bound=_mean_for_lower_bound(members),
    )


def _mean_with_seed_noise(members: Sequence[Estimate]) -> Estimate:
    """Return the mean over several trainings, with an interval that also covers their spread."""
    mean = _mean_estimate(members)
    values = [member.value for member in members if not math.isnan(member.value)]
    if len(values) < 2:
        mean.details.seed_sd = math.nan
        return mean
    seed_sd = float(np.std(values, ddof=1))
    standard_error = seed_sd / math.sqrt(len(values))
    degrees_of_freedom = len(values) - 1
    return replace(
        mean,
        details=replace(mean.details, seed_sd=seed_sd),
        seed_noise=SeedNoise(standard_error, degrees_of_freedom),
        # Every seed is tested on the same samples, so more seeds' errors are not more evidence.
        errors=members[0].errors,
    )


def _combined_errors(members: Sequence[Estimate]) -> ErrorCounts | None:
    """Return the errors behind a mean, or None if no member has counted any.

    The members may share their bona fide samples, so only the attack errors are added up.
    """
    counts = [member.errors for member in members if member.errors is not None]
    if not counts:
        return None
    return ErrorCounts(
        attacks=sum(count.attacks for count in counts),
        bona_fide=max(count.bona_fide for count in counts),
    )


def _mean_rate_interval(members: Sequence[Estimate]) -> Interval | None:
    """Return the mean of the members' own bounds, or None unless all members are plain rates.

    This interval is valid however the members are correlated.
    """
    intervals = [member.rate_interval for member in members if member.rate_interval is not None]
    if len(intervals) < len(members):
        return None
    low = math.fsum(interval.low for interval in intervals) / len(intervals)
    high = math.fsum(interval.high for interval in intervals) / len(intervals)
    return Interval(low, high)


def _mean_at_fixed_threshold(members: Sequence[Estimate]) -> Values | None:
    """Return the mean of `values_at_fixed_threshold`, or None if a member lacks that series."""
    series = []
    for member in members:
        if member.values_at_fixed_threshold is None:
            return None
        series.append(member.values_at_fixed_threshold)
    return _mean_series(series)


def _mean_for_lower_bound(members: Sequence[Estimate]) -> Values | None:
    """Return the mean of `values_for_lower_bound`, or None if no member has that series."""
    if all(member.values_for_lower_bound is None for member in members):
        return None
    series = []
    for member in members:
        if member.values_for_lower_bound is None:
            series.append(member.values)
        else:
            series.append(member.values_for_lower_bound)
    return _mean_series(series)


def _mean_series(series: list[Values]) -> Values:
    """Return the mean in each resample, ignoring NaN. Unlike `np.nanmean`, this never warns."""
    values = np.array(series)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0))
