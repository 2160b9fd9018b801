"""Runs the bootstrap for one or more systems, and lists a system's estimates in a table.

A resample draws as many subjects as there are, with replacement, and weights each sample by how
often its subject was drawn. Resample 0 is special: it has each subject once, so it gives the
value on the original scores.

All systems, folds, seeds and species use the same draws. A subject who is hard for two systems then
moves both of their values in the same resamples, so the difference between them, or a mean over
folds, can be taken resample by resample. The dev sets are drawn independently of the test sets.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pad_bench.api import UserError
from pad_bench.console import progress
from pad_bench.evaluation.caveats import caveats_of, describe_excess_declining
from pad_bench.evaluation.estimate_table import EstimateTable, TableHeadline
from pad_bench.evaluation.keys import Aggregate
from pad_bench.evaluation.means import Estimates, EstimatesBySeed, add_means, average_over_seeds
from pad_bench.evaluation.measurement import Measurement
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.roles import role_sets
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import UnitIndex, unit_name
from pad_bench.metrics.intervals import lower_bound_resamples
from pad_bench.metrics.resampling import DEV, TEST, draw_resamples

MIN_RESAMPLES = 100
MAX_RESAMPLES = 10_000
MAX_DRAWS_PER_BATCH = 32_000_000
"""The limit on units times resamples that are drawn at once. Each takes one byte."""
MAX_GROUP_BYTES = 2 * 10**9
"""The most memory for the estimates of the groups of `--by`."""
BYTES_PER_ESTIMATE = 3000
BYTES_PER_RESAMPLE = 10
"""Each estimate has one float for each resample, and some have a second."""


@dataclass(frozen=True)
class Bootstrap:
    """The settings of the bootstrap."""

    resamples: int = 1000
    """The number of resamples. With 0, only plain rates such as BPCER get an interval."""
    seed: int = 0
    """The seed of the draws. It is unrelated to the training seeds."""

    def __post_init__(self) -> None:
        is_valid_count = self.resamples == 0 or MIN_RESAMPLES <= self.resamples <= MAX_RESAMPLES
        if not is_valid_count or self.seed < 0:
            raise UserError(
                f"--resamples must be {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, or 0 for no bootstrap; "
                "--seed must not be negative."
            )


def estimate_table(
    system: SystemScores, metrics: dict[str, Metric], by: Sequence[str], bootstrap: Bootstrap
) -> EstimateTable:
    """Evaluate a system, and return the table of its estimates as means over its training seeds.

    `by` names columns of the score file. Each of their values gets estimates of its own.
    """
    (by_seed,) = measure([system], metrics, by, bootstrap)
    return tabulate(system, average_over_seeds(by_seed))


def measure(
    systems: Sequence[SystemScores],
    metrics: dict[str, Metric],
    by: Sequence[str],
    bootstrap: Bootstrap,
) -> list[EstimatesBySeed]:
    """Return the estimates of each system, all computed on the same bootstrap draws."""
    scored_sets = [scored for system in systems for scored in system.test_sets]
    dev_rows = [scored.dev.rows for scored in scored_sets if scored.dev]
    test_rows = [scored.test.rows for scored in scored_sets]
    dev_units = UnitIndex(dev_rows)
    test_units = UnitIndex(test_rows)
    measurements_by_system = [
        [
            Measurement(system, scored, metrics, groups, dev_units, test_units, bootstrap.resamples)
            for scored, groups in _sets_to_measure(system, by)
        ]
        for system in systems
    ]

    _check_estimates_fit(measurements_by_system, bootstrap)
    total = bootstrap.resamples * sum(
        each.size for system in measurements_by_system for each in system
    )
    done = 0
    with progress(transient=True) as show:

        def advance(work: int) -> None:
            nonlocal done
            done += work
            if total:
                show("Resampling, in percent", 100 * done // total, 100)

        for batch in _batches(bootstrap.resamples, max(len(dev_units), len(test_units))):
            dev_draws = draw_resamples(DEV, len(dev_units), batch, bootstrap.seed)
            test_draws = draw_resamples(TEST, len(test_units), batch, bootstrap.seed)
            for measurements in measurements_by_system:
                for measurement in measurements:
                    measurement.add_batch(batch, dev_draws, test_draws, advance)
    return [
        _collect_by_seed(system, measurements)
        for system, measurements in zip(systems, measurements_by_system, strict=True)
    ]


def _sets_to_measure(
    system: SystemScores, by: Sequence[str]
) -> Iterator[tuple[ScoredTestSet, Sequence[str]]]:
    """Yield each test set with the columns to group it by, and then its roles without any."""
    for scored in system.test_sets:
        yield scored, by
        for role_set in role_sets(scored):
            yield role_set, ()


def tabulate(system: SystemScores, estimates: Estimates) -> EstimateTable:
    """Return a table with one tidy row for each estimate, including its interval."""
    table = EstimateTable(describe_headline(system, estimates))
    leading_columns = system_columns(system)
    seed_count = len({scored.seed for scored in system.test_sets})
    for key, estimate in estimates.items():
        value_columns = {
            "value": estimate.value,
            **estimate.interval()._asdict(),
            "seeds": seed_count,
            **vars(estimate.details),
        }
        table.add(key, leading_columns, value_columns)
    return table


def describe_headline(system: SystemScores, estimates: Estimates) -> TableHeadline:
    """Return which estimate is the system's headline, what it covers, and if it can be ranked."""
    key = system.headline_key
    headline = estimates.get(key)  # None if the run lacks a fold
    has_several_folds = len(system.folds) > 1
    if key.attack is Aggregate.MEAN:
        scope = "mean over attacks and folds" if has_several_folds else "mean over attacks"
    else:
        is_of_worst_species = headline is not None and headline.is_of_worst_species
        scope = "for the worst attack" if is_of_worst_species else "over all attacks"
        if has_several_folds:
            scope += ", mean over folds"
        elif key.test_set is Aggregate.MEAN:
            scope += ", mean over test sets"
    unranked = ""
    if headline is not None and headline.uses_rule_threshold:
        unranked = describe_excess_declining(system)
    return TableHeadline(key, system.headline.metric, scope, unranked)


def system_columns(system: SystemScores) -> dict[str, Any]:
    """Return the first columns of a tidy row, which describe the system and its data."""
    recipe = system.recipes[0] if system.recipes else None
    fit_warnings = [warning for record in system.records for warning in record.warnings]
    return {
        "detector": system.name,
        "preset": recipe.preset if recipe else None,
        "protocol": recipe.protocol.name if recipe else None,
        "dataset": recipe.dataset if recipe else system.first_test_file.source,
        "simulated": system.simulated,
        "incomplete": bool(system.incomplete or (recipe and recipe.incomplete)),
        "caveat": " ".join(caveats_of(system)) or None,
        "fit_warning": " ".join(fit_warnings) or None,
        "level": system.level_name,
        "unit": unit_name(system.first_test_file.rows),
    }


def _check_estimates_fit(measurements: list[list[Measurement]], bootstrap: Bootstrap) -> None:
    estimates = sum(each.group_estimate_count for system in measurements for each in system)
    needed = estimates * (BYTES_PER_ESTIMATE + BYTES_PER_RESAMPLE * bootstrap.resamples)
    if needed > MAX_GROUP_BYTES:
        remedy = "Use fewer groups or species, or fewer folds and seeds"
        if estimates * BYTES_PER_ESTIMATE <= MAX_GROUP_BYTES:
            remedy += ". With --resamples 0, the plain rates still get their intervals"
        raise UserError(
            f"--by would give {estimates:,} estimates, one for each group, species and metric. "
            f"They need {needed / 1e9:.1f} GB, and the limit is {MAX_GROUP_BYTES / 1e9:.0f} GB. "
            f"{remedy}."
        )


def _batches(resamples: int, units: int) -> list[range]:
    """Return the numbers of the resamples in each batch. The first has resample 0 alone."""
    batch_size = max(1, MAX_DRAWS_PER_BATCH // max(units, 1))
    end = 1 + resamples
    batches = [range(1)]
    for start in range(1, end, batch_size):
        batches.append(range(start, min(start + batch_size, end)))
    return batches


def _collect_by_seed(system: SystemScores, measurements: list[Measurement]) -> EstimatesBySeed:
    """Return the estimates of a system's finished measurements, with the means for each seed."""
    by_seed: EstimatesBySeed = defaultdict(dict)
    for measurement in measurements:
        by_seed[measurement.scored_set.seed] |= measurement.estimates
    for estimates in by_seed.values():
        _correct_worst_species_bias(estimates)
        add_means(system, estimates)
    return by_seed


def _correct_worst_species_bias(estimates: Estimates) -> None:
    """Set `values_for_lower_bound` in each estimate that is the worst of several species."""
    of_worst_species = {key.metric for key, each in estimates.items() if each.is_of_worst_species}
    series_by_whole_set = defaultdict(list)
    for key, estimate in estimates.items():
        if key.attack is not Aggregate.ALL and key.metric in of_worst_species:
            series_by_whole_set[replace(key, attack=Aggregate.ALL)].append(estimate.values)
    for key, species_series in series_by_whole_set.items():
        whole_set = estimates[key]
        if (
            len(species_series) > 1
            and whole_set.is_of_worst_species
            and not np.isnan(whole_set.value)
        ):
            corrected = lower_bound_resamples(species_series)
            # The correction only applies if the metric is exactly the maximum over the species.
            is_maximum = corrected[0] == whole_set.value
            whole_set.values_for_lower_bound = corrected if is_maximum else None
