"""A system's figures: measured on shared resamples, averaged, and laid out as tidy rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from pad_bench.analysis.figure import Figure, mean_of
from pad_bench.analysis.measuring import Measurement
from pad_bench.analysis.metric_set import Metric
from pad_bench.analysis.system import System
from pad_bench.analysis.units import Population, unit_name
from pad_bench.api import UserError
from pad_bench.console import progress
from pad_bench.data.words import MEAN_UNSEEN
from pad_bench.metrics import Values
from pad_bench.metrics.intervals import floor_of_worst
from pad_bench.metrics.resampling import DEV, SEEDS, TEST, draw
from pad_bench.splits.protocol import AS_DISTRIBUTED

MAX_RESAMPLES = 10_000
WEIGHTS_AT_ONCE = 8_000_000
"""Samples times resamples in one batch. It bounds the memory."""
COUNTS = (
    *("attack_errors", "attacks", "bona_fide_errors", "bona_fide"),
    *("attack_non_responses", "bona_fide_non_responses"),
)
FACTS = ("threshold", "threshold_from", "worst_attack", *COUNTS)

Name = TypeVar("Name", bound=Hashable)


class Key(NamedTuple):
    fold: str
    test_set: str
    group: str
    attack: str
    metric: str


Figures = dict[Key, Figure]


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


def measure(
    systems: Sequence[System], metrics: dict[str, Metric], by: Sequence[str], plan: Bootstrap
) -> list[dict[int, Figures]]:
    """Each system's figures by training seed. All systems and folds share the same draws."""
    trials = [trial for system in systems for trial in system.trials]
    tests, devs = [t.test.rows for t in trials], [t.dev.rows for t in trials if t.dev]
    dev, test = Population(devs), Population(tests)
    measurements = [
        [Measurement(system, t, metrics, by, (dev, test), plan.resamples) for t in system.trials]
        for system in systems
    ]
    step = max(1, WEIGHTS_AT_ONCE // max(len(dev), len(test), *map(len, devs + tests)))
    end = 1 + plan.resamples
    batches = [range(1), *(range(start, min(start + step, end)) for start in range(1, end, step))]
    with progress(passing=True) as show:
        for batch in batches:
            draws = draw(DEV, len(dev), batch, plan.seed), draw(TEST, len(test), batch, plan.seed)
            for each in measurements:
                for measurement in each:
                    measurement.add(batch, *draws)
            if plan.resamples:
                show("Resampling", batch.stop - 1, plan.resamples)
    return [_by_seed(system, each) for system, each in zip(systems, measurements, strict=True)]


def _by_seed(system: System, measurements: list[Measurement]) -> dict[int, Figures]:
    seeds: dict[int, Figures] = defaultdict(dict)
    for measurement in measurements:
        trial = measurement.trial
        for place, figure in measurement.figures.items():
            seeds[trial.seed][Key(trial.fold, trial.test_set, *place)] = figure
    unseen = system.unseen_species()
    for figures in seeds.values():
        species = [(key, f) for key, f in figures.items() if key.attack != "all"]
        for key, members in _gather(species, lambda key: key._replace(attack="all")).items():
            whole = figures[key]
            if len(members) > 1 and "worst_attack" in whole.facts and not np.isnan(whole.values[0]):
                floor = floor_of_worst([member.values for member in members])
                whole.floor = floor if floor[0] == whole.values[0] else None
        for key, members in _gather(species, partial(_over_species, system)).items():
            figures[key] = mean_of(members)
        others = [(key, figure) for key, figure in species if key.attack in unseen]
        for key, members in _gather(others, lambda key: key._replace(attack=MEAN_UNSEEN)).items():
            figures[key] = mean_of(members)
        if system.recipes and system.recipes[0].protocol.lists:
            wholes = [(key, figure) for key, figure in figures.items() if key.attack == "all"]
            for key, members in _gather(wholes, _over_sets).items():
                figures[key] = mean_of(members)
        for key in list(figures):
            ranked = key.attack == system.headline.attack and AS_DISTRIBUTED not in key.test_set
            if key.metric == "headline" and not ranked:
                del figures[key]
        # A mean over some folds would pass for all.
        if system.recipes and set(system.folds) == set(system.recipes[0].all_folds):
            for key, members in _gather(figures.items(), lambda k: k._replace(fold="mean")).items():
                figures[key] = mean_of(members)
    return seeds


def _over_species(system: System, key: Key) -> Key:
    """Where each species is a test set, their mean is the test set `mean`."""
    if system.tests_each_attack:
        key = _over_sets(key)
    return key._replace(attack="mean")


def _over_sets(key: Key) -> Key:
    return key._replace(test_set="mean" + AS_DISTRIBUTED * key.test_set.endswith(AS_DISTRIBUTED))


def over_seeds(seeds: dict[int, Figures], plan: Bootstrap, side: int = 0) -> Figures:
    """The mean over training seeds. Each `side` of a comparison has training noise of its own.

    A few seeds resample to too little spread, so their noise is drawn from Student's t instead.
    """
    count, rng = len(seeds), np.random.default_rng([plan.seed, SEEDS, side])
    noise = np.append(0, rng.standard_t(max(count - 1, 1), plan.resamples)) / math.sqrt(count)
    pairs = (pair for _, figures in sorted(seeds.items()) for pair in figures.items())
    averaged = {}
    for key, members in _gather(pairs, lambda key: key).items():
        figure, spread = mean_of(members), math.nan
        if len(members) > 1:
            spread = float(np.std([member.values[0] for member in members], ddof=1))
            figure.values = _shifted(figure.values, spread * noise)
            figure.floor = None if figure.floor is None else _shifted(figure.floor, spread * noise)
        averaged[key] = replace(figure, facts=figure.facts | {"seed_sd": spread})
    return averaged


def _shifted(values: Values, shifts: Values) -> Values:
    """A fraction stays one."""
    shifted = values + np.nan_to_num(shifts)
    return shifted.clip(0, 1) if 0 <= values[0] <= 1 else shifted


def _gather(
    pairs: Iterable[tuple[Key, Figure]], name: Callable[[Key], Name]
) -> dict[Name, list[Figure]]:
    groups = defaultdict(list)
    for key, figure in pairs:
        groups[name(key)].append(figure)
    return groups


def about(system: System) -> dict[str, Any]:
    """The columns that say whose figures these are."""
    recipe = system.recipes[0] if system.recipes else None
    return {
        "detector": system.name,
        "preset": recipe and recipe.preset,
        "protocol": recipe and recipe.protocol.name,
        "dataset": recipe.dataset if recipe else system.scores.source,
        "simulated": system.simulated,
        "incomplete": bool(recipe and recipe.incomplete),
        "fit_warning": " ".join(text for r in system.records for text in r.warnings) or None,
        "level": system.level,
        "unit": unit_name(system.scores.rows),
    }


def tidy(system: System, figures: Figures) -> pd.DataFrame:
    common = about(system)
    seeds = len({trial.seed for trial in system.trials})
    rows = []
    for key, figure in figures.items():
        interval = figure.interval()
        rows.append(
            common
            | key._asdict()
            | {"value": figure.values[0], **interval._asdict(), "seeds": seeds}
            | {name: figure.facts.get(name) for name in ("seed_sd", "under_resolved", *FACTS)}
        )
    return pd.DataFrame(rows).astype({"threshold": float} | dict.fromkeys(COUNTS, "Int64"))


def figure_rows(
    system: System, metrics: dict[str, Metric], by: Sequence[str], plan: Bootstrap
) -> pd.DataFrame:
    """One tidy row for each figure."""
    (seeds,) = measure([system], metrics, by, plan)
    return tidy(system, over_seeds(seeds, plan))
