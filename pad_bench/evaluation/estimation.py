"""A system's estimates: measured on shared resamples, averaged, and laid out as a table."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pad_bench.api import UserError
from pad_bench.console import progress
from pad_bench.evaluation.caveats import caveats_of, declines_past_budget
from pad_bench.evaluation.estimate import Estimate, mean_of, mean_over_seeds
from pad_bench.evaluation.estimate_table import COUNTS, EstimateTable, TableHeadline
from pad_bench.evaluation.keys import HEADLINE, EstimateKey, Over
from pad_bench.evaluation.measurement import Measurement
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.units import UnitIndex, unit_name
from pad_bench.metrics.intervals import floor_of_worst
from pad_bench.metrics.resampling import DEV, TEST, draw

MAX_RESAMPLES = 10_000
WEIGHTS_AT_ONCE = 8_000_000
"""Samples times resamples in one batch. It bounds the memory."""
FACTS = ("seed_sd", "under_resolved", "threshold", "threshold_from", "worst_attack", *COUNTS)

Estimates = dict[EstimateKey, Estimate]


@dataclass(frozen=True)
class Bootstrap:
    resamples: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        if not (self.resamples == 0 or 100 <= self.resamples <= MAX_RESAMPLES) or self.seed < 0:
            raise UserError(
                f"--resamples must be 100 to {MAX_RESAMPLES:,}, or 0 for no bootstrap; "
                "--seed must not be negative."
            )


def estimate_table(
    system: SystemScores, metrics: dict[str, Metric], by: Sequence[str], plan: Bootstrap
) -> EstimateTable:
    (by_seed,) = measure([system], metrics, by, plan)
    return table_of(system, over_seeds(by_seed))


def measure(
    systems: Sequence[SystemScores], metrics: dict[str, Metric], by: Sequence[str], plan: Bootstrap
) -> list[dict[int, Estimates]]:
    """Each system's estimates by training seed. All systems and folds share the same draws."""
    test_sets = [trial for system in systems for trial in system.test_sets]
    tests, devs = [t.test.rows for t in test_sets], [t.dev.rows for t in test_sets if t.dev]
    dev, test = UnitIndex(devs), UnitIndex(tests)
    measurements = [
        [Measurement(system, t, metrics, by, (dev, test), plan.resamples) for t in system.test_sets]
        for system in systems
    ]
    step = max(1, WEIGHTS_AT_ONCE // max(len(dev), len(test), *map(len, devs + tests)))
    end = 1 + plan.resamples
    batches = [range(1), *(range(start, min(start + step, end)) for start in range(1, end, step))]
    with progress(transient=True) as show:
        for batch in batches:
            draws = draw(DEV, len(dev), batch, plan.seed), draw(TEST, len(test), batch, plan.seed)
            for each in measurements:
                for measurement in each:
                    measurement.add(batch, *draws)
            if plan.resamples:
                show("Resampling", batch.stop - 1, plan.resamples)
    return [_by_seed(system, each) for system, each in zip(systems, measurements, strict=True)]


def over_seeds(by_seed: dict[int, Estimates]) -> Estimates:
    members = defaultdict(list)
    for _, estimates in sorted(by_seed.items()):
        for key, estimate in estimates.items():
            members[key].append(estimate)
    return {key: mean_over_seeds(each) for key, each in members.items()}


def table_of(system: SystemScores, estimates: Estimates) -> EstimateTable:
    table, common = EstimateTable(headline_of(system, estimates)), about(system)
    seeds = len({trial.seed for trial in system.test_sets})
    for key, estimate in estimates.items():
        values = {"value": estimate.value, **estimate.interval()._asdict(), "seeds": seeds}
        table.add(key, common, values | {name: estimate.facts.get(name) for name in FACTS})
    return table


def headline_of(system: SystemScores, estimates: Estimates) -> TableHeadline:
    key, folds = system.headline_key, len(system.folds)
    if key.attack is Over.MEAN:
        scope = "mean over attacks and folds" if folds > 1 else "mean over attacks"
    else:
        takes_worst = key in estimates and estimates[key].takes_worst
        scope = "for the worst attack" if takes_worst else "over all attacks"
        if folds > 1:
            scope += ", mean over folds"
        elif key.test_set is Over.MEAN:
            scope += ", mean over test sets"
    at_the_rule = key in estimates and estimates[key].rests_on_rule
    unranked = declines_past_budget(system) if at_the_rule else ""
    return TableHeadline(key, system.headline.metric, scope, unranked)


def about(system: SystemScores) -> dict[str, Any]:
    """The columns that say whose figures these are."""
    recipe = system.recipes[0] if system.recipes else None
    return {
        "detector": system.name,
        "preset": recipe and recipe.preset,
        "protocol": recipe and recipe.protocol.name,
        "dataset": recipe.dataset if recipe else system.scores.source,
        "simulated": system.simulated,
        "incomplete": bool(recipe and recipe.incomplete),
        "caveat": " ".join(caveats_of(system)) or None,
        "fit_warning": " ".join(text for r in system.records for text in r.warnings) or None,
        "level": system.counted,
        "unit": unit_name(system.scores.rows),
    }


def _by_seed(system: SystemScores, measurements: list[Measurement]) -> dict[int, Estimates]:
    by_seed: dict[int, Estimates] = defaultdict(dict)
    for measurement in measurements:
        by_seed[measurement.trial.seed] |= measurement.estimates
    for estimates in by_seed.values():
        _add_means(system, estimates)
    return by_seed


def _add_means(system: SystemScores, estimates: Estimates) -> None:
    """Add one seed's means over species, test sets and folds."""

    def add(members: Estimates, key_of_mean: Callable[[EstimateKey], EstimateKey]) -> None:
        for key, gathered in _gather(members, key_of_mean).items():
            estimates[key] = mean_of(gathered)

    headline = system.headline_key
    species = {key: estimate for key, estimate in estimates.items() if key.attack is not Over.ALL}
    for key, members in _gather(species, lambda key: replace(key, attack=Over.ALL)).items():
        _lower_the_worst(estimates[key], members)
    if system.tests_each_attack:
        add(species, lambda key: replace(key, test_set=Over.MEAN, attack=Over.MEAN))
    else:
        add(species, lambda key: replace(key, attack=Over.MEAN))
        unseen = system.unseen_species()
        others = {key: estimate for key, estimate in species.items() if key.attack in unseen}
        add(others, lambda key: replace(key, attack=Over.MEAN_UNSEEN))
        if headline.test_set is Over.MEAN:
            add(estimates, lambda key: replace(key, test_set=Over.MEAN))
    for key in list(estimates):
        if key.metric == HEADLINE and (key.attack != headline.attack or key.as_distributed):
            del estimates[key]
    # A mean over some folds would pass for all.
    if system.recipes and set(system.folds) == set(system.recipes[0].all_folds):
        add(estimates, lambda key: replace(key, fold=Over.MEAN))


def _lower_the_worst(whole: Estimate, species: list[Estimate]) -> None:
    if len(species) > 1 and whole.takes_worst and not np.isnan(whole.value):
        lowered = floor_of_worst([estimate.values for estimate in species])
        whole.lowered = lowered if lowered[0] == whole.value else None


def _gather(
    estimates: Estimates, group_of: Callable[[EstimateKey], EstimateKey]
) -> dict[EstimateKey, list[Estimate]]:
    groups = defaultdict(list)
    for key, estimate in estimates.items():
        groups[group_of(key)].append(estimate)
    return groups
