"""The table of a system's figures. Every page, row and gate looks its figures up here."""

from collections.abc import ItemsView, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from pad_bench.evaluation.keys import EstimateKey, Over, tidy_name

Row = dict[Any, Any]
"""One tidy row. docs/output.md gives its columns."""

COUNTS = (
    *("attack_errors", "attacks", "bona_fide_errors", "bona_fide"),
    *("attack_non_responses", "bona_fide_non_responses"),
)


@dataclass(frozen=True)
class TableHeadline:
    key: EstimateKey
    metric: str
    """The name of the metric that the key's `HEADLINE` stands for."""
    scope: str
    """What it is taken over, in words, such as `for the worst attack`."""
    unranked: str = ""
    """Why it cannot be compared with another system's, if it cannot."""


class EstimateTable:
    """One row for each key."""

    def __init__(self, headline: TableHeadline) -> None:
        self.headline = headline
        self._rows: dict[EstimateKey, Row] = {}
        self._tidy_places: set[tuple[str, ...]] = set()

    def add(self, key: EstimateKey, about: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        """`about` has the columns that come before the key's, and `values` those after."""
        place = tuple(key.columns().values())
        if place in self._tidy_places:
            raise ValueError(f"two figures have the place {place}")
        self._tidy_places.add(place)
        self._rows[key] = {**about, **key.columns(), **values}

    def items(self) -> ItemsView[EstimateKey, Row]:
        return self._rows.items()

    def row(self, key: EstimateKey, metric: str | None = None) -> Row | None:
        """The row of this key, or that of another metric at the same place."""
        return self._rows.get(replace(key, metric=metric) if metric else key)

    def only(self, keys: Iterable[EstimateKey]) -> Self:
        table = type(self)(self.headline)
        for key in keys:
            table.add(key, self._rows[key], {})
        return table

    def frame(self) -> pd.DataFrame:
        rows = pd.DataFrame(list(self._rows.values()))
        types = {"threshold": "float64"} | dict.fromkeys(COUNTS, "Int64")
        return rows.astype({name: kind for name, kind in types.items() if name in rows})

    @property
    def headline_row(self) -> Row | None:
        """None if the run lacks a fold, since a mean over some folds would pass for all."""
        return self.row(self.headline.key)

    def summary_folds(self) -> list[str | Over]:
        """The mean over the folds if there is one, and else each fold."""
        if self.headline_row:
            return [self.headline.key.fold]
        return list(dict.fromkeys(key.fold for key in self._rows))

    def whole(self, fold: str | Over | None = None) -> EstimateKey:
        """The key of all attacks together, in this fold or else in the headline's."""
        key = replace(self.headline.key, fold=fold or self.headline.key.fold)
        return key if self._has_set_for_each_attack else replace(key, attack=Over.ALL)

    def attacks(self, fold: str | Over | None = None) -> dict[str, EstimateKey]:
        """The key of each attack by its name, in this fold or else in the headline's."""
        whole, keys = self.whole(fold), {}
        for key in self._rows:
            if key.fold != whole.fold or key.group or key.as_distributed:
                continue
            if self._has_set_for_each_attack:
                if key.attack is Over.ALL:
                    keys[tidy_name(key.test_set)] = key
            elif key.test_set == whole.test_set and isinstance(key.attack, str):
                keys[key.attack] = key
        return dict(sorted(keys.items()))

    def groups(self) -> list[str]:
        return list(dict.fromkeys(key.group for key in self._rows if key.group))

    def metrics(self) -> list[str]:
        return list(dict.fromkeys(key.metric for key in self._rows))

    @property
    def _has_set_for_each_attack(self) -> bool:
        return self.headline.key.test_set is Over.MEAN and self.headline.key.attack is Over.MEAN
