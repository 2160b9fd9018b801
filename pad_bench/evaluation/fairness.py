"""Finds the largest gap in each error rate between the groups of a `--by` column."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pad_bench.evaluation.counts import ATTACK_METRICS, rate_interval
from pad_bench.evaluation.measurement import fixed_threshold, sort_into_groups
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import UnitIndex
from pad_bench.metrics import Evaluation
from pad_bench.metrics.gaps import (
    GroupRates,
    clearest_pair,
    largest_gap,
    largest_ratio,
    tail_for_lower_bound,
)
from pad_bench.metrics.intervals import TAIL, Interval, SeedNoise, with_seed_noise
from pad_bench.metrics.resampling import TEST, draw_resamples

MIN_PEOPLE = 30
"""A group with fewer people is too small to tell: with no error, its rate may still be 12%."""
GAP_METRICS = ("bpcer", "apcer", "bpnrr", "apnrr")


class GroupRate(NamedTuple):
    """One group's rate, as the mean over the training seeds."""

    name: str
    value: float
    interval: Interval
    people: int


@dataclass(frozen=True)
class Gap:
    """How far one rate differs between the groups of one column, in one test set."""

    metric: str
    column: str
    scored: ScoredTestSet
    groups: list[GroupRate]
    gap: float
    gap_interval: Interval
    ratio: float
    ratio_interval: Interval
    clearest_pair: tuple[GroupRate, GroupRate]
    """The two groups with the most evidence of a gap. The extreme rates may be of tiny groups."""

    @property
    def highest(self) -> GroupRate:
        return max(self.groups, key=lambda group: (group.value, group.people))

    @property
    def lowest(self) -> GroupRate:
        return min(self.groups, key=lambda group: (group.value, -group.people))

    @property
    def small_groups(self) -> list[GroupRate]:
        return [group for group in self.groups if group.people < MIN_PEOPLE]

    @property
    def verdict(self) -> Literal["differs", "too few", "unclear"]:
        if self.gap_interval.low > 0:
            return "differs"
        return "too few" if self.small_groups else "unclear"


def find_gaps(system: SystemScores, columns: Sequence[str]) -> list[Gap]:
    """Return the gaps of each rate that exists in two groups or more, for each fold and test set.

    Samples with an empty value belong to no group here.
    """
    seeds_by_set = defaultdict(list)
    for scored in system.ranked_test_sets:
        seeds_by_set[scored.fold, scored.test_set].append(scored)
    return [
        gap
        for column in columns
        for seeds in seeds_by_set.values()
        for gap in _gaps_in_set(system, seeds, column)
    ]


def _gaps_in_set(system: SystemScores, seeds: list[ScoredTestSet], column: str) -> Iterator[Gap]:
    by_group = defaultdict(list)
    for scored in seeds:
        for name, evaluation in _evaluations(system, scored, column).items():
            by_group[name].append(evaluation)
    for metric in GAP_METRICS:
        measured = {
            name: evaluations
            for name, evaluations in by_group.items()
            if not any(math.isnan(_rate(metric, each)) for each in evaluations)
        }
        if len(measured) < 2:
            continue
        groups = [_group_rate(metric, name, each, TAIL) for name, each in measured.items()]
        if metric == "apnrr" and not any(group.value for group in groups):
            continue
        tail = tail_for_lower_bound(len(groups))
        widened = [_group_rate(metric, name, each, tail) for name, each in measured.items()]
        rates = _as_arrays(groups), _as_arrays(widened)
        higher, lower = clearest_pair(rates[1])
        pair = groups[higher], groups[lower]
        yield Gap(
            metric, column, seeds[0], groups, *largest_gap(*rates), *largest_ratio(*rates), pair
        )


def _evaluations(system: SystemScores, scored: ScoredTestSet, column: str) -> dict[str, Evaluation]:
    """Return the original scores of each group, at the threshold that all groups share."""
    units = UnitIndex([scored.test.rows])
    each_unit_once = draw_resamples(TEST, len(units), range(1), seed=0)
    threshold = np.array([fixed_threshold(system, scored)])
    evaluations = {}
    for group, samples in sort_into_groups(scored.test, [column], units).items():
        if value := group.removeprefix(f"{column}="):
            evaluations[value] = Evaluation(samples.weighted(each_unit_once), threshold, threshold)
    return evaluations


def _rate(metric: str, on: Evaluation) -> float:
    match metric:
        case "bpcer":
            return float(on.test.bpcer(on.threshold)[0])
        case "apcer":
            return float(on.test.apcer(on.threshold)[0])
        case "bpnrr":
            return float(on.test.bpnrr()[0])
    return float(on.test.apnrr()[0])


def _group_rate(metric: str, name: str, seeds: list[Evaluation], tail: float) -> GroupRate:
    """Average over the seeds as `means.py` does, so that the rate equals the group's own row."""
    values = [_rate(metric, evaluation) for evaluation in seeds]
    intervals = [rate_interval(metric, evaluation, tail) or Interval() for evaluation in seeds]
    low, high, _ = np.mean(intervals, axis=0).tolist()
    value, noise = float(np.mean(values)), SeedNoise()
    if len(seeds) > 1:
        noise = SeedNoise(float(np.std(values, ddof=1)) / math.sqrt(len(seeds)), len(seeds) - 1)
    tally = seeds[0].test.attacks if metric in ATTACK_METRICS else seeds[0].test.bona_fide
    interval = with_seed_noise(value, Interval(low, high), noise)
    return GroupRate(name, value, interval, tally.samples.unit_count)


def _as_arrays(groups: list[GroupRate]) -> GroupRates:
    return GroupRates(*np.array([(each.value, *each.interval[:2]) for each in groups]).T)
