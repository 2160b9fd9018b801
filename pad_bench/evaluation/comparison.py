"""Compares two systems, A and B, on the same samples, by a paired test of each metric."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pad_bench.console import note
from pad_bench.evaluation.caveats import caveats_of, describe_excess_declining
from pad_bench.evaluation.estimate import Estimate
from pad_bench.evaluation.estimate_table import EstimateTable, TableHeadline
from pad_bench.evaluation.estimation import Bootstrap, describe_headline, measure, system_columns
from pad_bench.evaluation.flips import find_flips
from pad_bench.evaluation.keys import HEADLINE
from pad_bench.evaluation.means import average_over_seeds
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.pairing import pair_systems
from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.units import UnitIndex
from pad_bench.metrics.differences import MIN_UNITS_TO_COMPARE, PairedSystems


@dataclass(frozen=True)
class Comparison:
    """The outcome of comparing a system B with a baseline A."""

    a: SystemScores
    b: SystemScores
    table: EstimateTable
    """The differences. Each row's `value` is B minus A."""
    flips: pd.DataFrame
    """The samples that one system accepts and the other rejects."""
    margin: float
    """The difference that is tolerated, as a fraction."""
    higher_is_better: set[str]
    """The metrics of which a higher value is the better one."""


class _Difference(NamedTuple):
    """B minus A with its 95% interval. The bounds are NaN if there is no interval."""

    value: float
    low: float = math.nan
    high: float = math.nan


def compare_systems(
    a: SystemScores,
    b: SystemScores,
    metrics: dict[str, Metric],
    by: Sequence[str],
    bootstrap: Bootstrap,
    margin: float,
) -> Comparison:
    """Compare B with A in every estimate that both have.

    B counts as worse or better only if the whole interval is more than `margin` away from 0.
    """
    a, b = pair_systems(a, b)
    by_seed_a, by_seed_b = measure([a, b], metrics, by, bootstrap)
    estimates_a = average_over_seeds(by_seed_a)
    estimates_b = average_over_seeds(by_seed_b)

    has_enough_units = (
        len(UnitIndex(scored.test.rows for scored in a.test_sets)) >= MIN_UNITS_TO_COMPARE
    )
    if not has_enough_units:
        note(
            f"There are no intervals: showing a difference takes at least "
            f"{MIN_UNITS_TO_COMPARE} subjects."
        )
    declines_too_many = bool(describe_excess_declining(a) or describe_excess_declining(b))

    table = EstimateTable(
        _joint_headline(describe_headline(a, estimates_a), describe_headline(b, estimates_b))
    )
    leading_columns = _joint_system_columns(a, b)
    for key, estimate_a in estimates_a.items():
        if key not in estimates_b:
            continue
        estimate_b = estimates_b[key]
        difference = _difference(estimate_a, estimate_b)
        if not has_enough_units or (declines_too_many and estimate_a.uses_rule_threshold):
            difference = _Difference(difference.value)  # no interval, and so no verdict
        has_interval = not math.isnan(difference.low)
        spec = metrics[a.headline.metric if key.metric == HEADLINE else key.metric].spec
        value_columns = {
            "value": difference.value,
            "low": difference.low,
            "high": difference.high,
            "weak": has_interval and (estimate_a.is_weak or estimate_b.is_weak),
            "under_resolved": estimate_a.details.under_resolved
            or estimate_b.details.under_resolved,
            "value_a": estimate_a.value,
            "value_b": estimate_b.value,
            "verdict": _verdict(difference, margin, higher_is_better=spec.higher_is_better),
        }
        table.add(key, leading_columns, value_columns)
    flips = find_flips(a, b, by_seed_a, by_seed_b)
    higher_is_better = {name for name, metric in metrics.items() if metric.spec.higher_is_better}
    return Comparison(a, b, table, flips, margin, higher_is_better)


def _joint_system_columns(a: SystemScores, b: SystemScores) -> dict[str, Any]:
    """Return the first columns of a tidy row. They describe B, with the warnings about A too."""
    columns = {"baseline": a.name, **system_columns(b)}
    columns["simulated"] = a.simulated or b.simulated
    columns["incomplete"] = columns["incomplete"] or system_columns(a)["incomplete"]
    columns["caveat"] = " ".join(dict.fromkeys(caveats_of(a) + caveats_of(b))) or None
    return columns


def _joint_headline(a: TableHeadline, b: TableHeadline) -> TableHeadline:
    """Return A's headline, with the reasons of both systems why it cannot be ranked."""
    reasons = []
    if a.unranked_reason:
        reasons.append(f"A: {a.unranked_reason}")
    if b.unranked_reason:
        reasons.append(f"B: {b.unranked_reason}")
    return replace(a, unranked_reason="; ".join(reasons))


def _difference(a: Estimate, b: Estimate) -> _Difference:
    differences = PairedSystems.of([a.for_paired_test(), b.for_paired_test()]).differences_from(0)
    value = float(differences.value[0])
    half_width = float(differences.margin()[0])
    low, high = value - half_width, value + half_width
    if 0 <= a.value <= 1 and 0 <= b.value <= 1:  # two fractions differ by at most 1
        low, high = np.clip([low, high], -1, 1).tolist()
    return _Difference(value, low, high)


def _verdict(difference: _Difference, margin: float, *, higher_is_better: bool) -> str | None:
    """Return whether B is `worse`, `better` or `unclear`, or None if there is no interval."""
    if math.isnan(difference.low):
        return None
    b_is_higher = difference.low > margin
    b_is_lower = difference.high < -margin
    if b_is_higher:
        return "better" if higher_is_better else "worse"
    if b_is_lower:
        return "worse" if higher_is_better else "better"
    return "unclear"
