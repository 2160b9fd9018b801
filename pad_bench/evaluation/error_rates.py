"""Collects what a reader asks first: how many attacks got through, and how many people did not.

A rate is a mean over the training seeds. A threshold and its counts belong to one model, so there
is one of each for every seed.
"""

from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple, Self

import numpy as np

from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.keys import Aggregate, EstimateKey
from pad_bench.evaluation.means import EstimatesBySeed
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import has_subject, subjects
from pad_bench.scores.reading import row_keys

RATE_METRICS = ("apcer", "apcer-pooled", "bpcer")


class ApcerScope(Enum):
    """How an APCER covers several attacks. A value completes "APCER is given ..."."""

    POOLED = "over all attacks"
    WORST = "for the worst attack"
    MEAN = "as the mean over attacks"


class DataSize(NamedTuple):
    """The size of all test sets together. A sample in several of them counts once."""

    people: int
    samples_without_subject: int
    bona_fide: int
    attacks: int
    species: int
    level: str
    """What is counted: a `sample`, a `video` or a `frame`."""


class CountedRate(NamedTuple):
    row: Row
    counts: list[tuple[int, int]]
    """The errors and the scored samples, for each seed."""


@dataclass(frozen=True)
class RatesInSet:
    """The errors at the threshold in one test set of one fold."""

    name: str
    key: EstimateKey
    """The key of the whole set. Its metric has no meaning."""
    thresholds: list[float]
    """The threshold of each seed's model, in the polarity of the score file."""
    bpcer: CountedRate | None
    """None if the set has no bona fide sample."""
    apcer_by_attack: dict[str, CountedRate]


@dataclass(frozen=True)
class ErrorRates:
    table: EstimateTable
    """The estimates of at least the `RATE_METRICS` that exist for the system."""
    sets: list[RatesInSet]
    """Empty if the system has no threshold."""
    size: DataSize

    @classmethod
    def of(cls, system: SystemScores, by_seed: EstimatesBySeed, table: EstimateTable) -> Self:
        """`table` has the means of the estimates in `by_seed`."""
        first_seed = system.test_sets[0].seed
        sets = [scored for scored in system.ranked_test_sets if scored.seed == first_seed]
        rates = [_rates_in(system, each, by_seed, table) for each in sets if system.rule]
        return cls(table, rates, _size_of(sets, system.level_name))

    @property
    def bpcer(self) -> Row | None:
        """The BPCER over the same folds as the headline."""
        return self.table.row(self.table.headline.key, "bpcer")

    @property
    def apcer(self) -> Row | None:
        """The APCER that goes with the headline: see `apcer_scope`."""
        is_pooled = self.apcer_scope is ApcerScope.POOLED
        return self.table.row(self.table.headline.key, "apcer-pooled" if is_pooled else "apcer")

    @property
    def apcer_scope(self) -> ApcerScope:
        headline = self.table.headline
        if headline.key.attack is Aggregate.MEAN:
            return ApcerScope.MEAN
        return ApcerScope.WORST if headline.metric in ("acer", "apcer") else ApcerScope.POOLED

    @property
    def apcer_by_attack(self) -> dict[str, float]:
        """Each attack's APCER, as the mean over the folds that test it."""
        return self.table.values_by_attack("apcer")


def _rates_in(
    system: SystemScores, scored: ScoredTestSet, by_seed: EstimatesBySeed, table: EstimateTable
) -> RatesInSet:
    whole_set = EstimateKey("bpcer", scored.fold, scored.test_set, Aggregate.ALL)
    rates: dict[str | None, CountedRate] = {}
    thresholds: dict[int, float] = {}
    for attack in [None, *sorted(scored.test.rows["species"].dropna().unique())]:
        key = replace(whole_set, metric="apcer", attack=attack) if attack else whole_set
        if row := table.row(key):
            rates[attack] = CountedRate(row, [])
            for seed in sorted(by_seed):
                details = by_seed[seed][key].details
                errors = details.attack_errors if attack else details.bona_fide_errors
                total = details.attacks if attack else details.bona_fide
                rates[attack].counts.append((errors or 0, total or 0))
                if details.threshold is not None:
                    thresholds[seed] = details.threshold
    apcers = {attack: rate for attack, rate in rates.items() if attack}
    name = system.name_of(scored)
    if len(system.folds) > 1 and name != scored.fold:
        name = f"{scored.fold}, {name}"
    return RatesInSet(name, whole_set, list(thresholds.values()), rates.get(None), apcers)


def _size_of(sets: list[ScoredTestSet], level: str) -> DataSize:
    tables = [scored.test.rows for scored in sets]
    is_attack = np.concatenate([rows["species"].notna() for rows in tables])
    is_named = np.concatenate([has_subject(rows) for rows in tables])
    if len(tables) > 1:  # only a run has several sets, and it gives each sample an id
        _, first = np.unique(np.concatenate([row_keys(rows) for rows in tables]), return_index=True)
        is_attack, is_named = is_attack[first], is_named[first]
    return DataSize(
        people=len(np.unique(np.concatenate([subjects(rows) for rows in tables]))),
        samples_without_subject=int((~is_named).sum()),
        bona_fide=int((~is_attack).sum()),
        attacks=int(is_attack.sum()),
        species=len({name for rows in tables for name in rows["species"].dropna().unique()}),
        level=level,
    )
