"""The table of a system's estimates, in which every report and every gate looks up its values."""

import math
from collections.abc import ItemsView, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from pad_bench.api.samples import ROLES
from pad_bench.evaluation.keys import Aggregate, EstimateKey, tidy_name
from pad_bench.splits.protocol import BOTH_ROLES

Row = dict[Any, Any]
"""One tidy row, as a mapping from column name to value. docs/output.md lists the columns."""

OPTIONAL_COLUMN_TYPES = {
    "threshold": "float64",
    "attack_errors": "Int64",
    "attacks": "Int64",
    "bona_fide_errors": "Int64",
    "bona_fide": "Int64",
    "attack_non_responses": "Int64",
    "bona_fide_non_responses": "Int64",
}
"""The dtypes of the numeric columns that can be None, for which pandas would infer other ones."""


@dataclass(frozen=True)
class TableHeadline:
    """Says which row of a table is the headline, and how to describe it."""

    key: EstimateKey
    metric: str
    """The name of the metric that `HEADLINE` stands for in the key, such as `acer`."""
    scope: str
    """A phrase that says what the headline covers, such as `for the worst attack`."""
    unranked_reason: str = ""
    """The reason why the headline cannot be compared with another system's. Empty if it can."""


class EstimateTable:
    """Tidy rows in the order in which they were added, each under its `EstimateKey`."""

    def __init__(self, headline: TableHeadline) -> None:
        self.headline = headline
        self._rows: dict[EstimateKey, Row] = {}
        self._tidy_keys: set[tuple[str, ...]] = set()

    def add(
        self, key: EstimateKey, leading_columns: Mapping[str, Any], value_columns: Mapping[str, Any]
    ) -> None:
        """Add a row that has the leading columns, then the key's own, and then the value columns.

        Refuse a key that reads the same as an earlier one in a tidy row, as the key of a fold
        called `mean` and that of the mean over folds would.
        """
        key_columns = key.columns()
        tidy_key = tuple(key_columns.values())
        if tidy_key in self._tidy_keys:
            raise ValueError(f"two estimates have the same tidy key {tidy_key}")
        self._tidy_keys.add(tidy_key)
        self._rows[key] = {**leading_columns, **key_columns, **value_columns}

    def items(self) -> ItemsView[EstimateKey, Row]:
        return self._rows.items()

    def row(self, key: EstimateKey, metric: str | None = None) -> Row | None:
        """Return the row of a key, or None if there is none. `metric` replaces the key's metric."""
        if metric:
            key = key.of_metric(metric)
        return self._rows.get(key)

    def only(self, keys: Iterable[EstimateKey]) -> Self:
        """Return a new table that has only the rows of these keys."""
        table = type(self)(self.headline)
        for key in keys:
            table.add(key, self._rows[key], {})
        return table

    def to_frame(self) -> pd.DataFrame:
        """Return the tidy rows as a DataFrame."""
        rows = pd.DataFrame(list(self._rows.values()))
        dtypes = {name: dtype for name, dtype in OPTIONAL_COLUMN_TYPES.items() if name in rows}
        return rows.astype(dtypes)

    @property
    def headline_row(self) -> Row | None:
        """The row of the headline, or None if the run lacks a fold.

        A mean over only some of the folds would be mistaken for the mean over all of them.
        """
        return self.row(self.headline.key)

    def summary_folds(self) -> list[str | Aggregate]:
        """Return the folds for a summary: the mean over folds if there is one, else each fold."""
        if self.headline_row:
            return [self.headline.key.fold]
        return list(dict.fromkeys(key.fold for key in self._rows))

    def all_attacks_key(self, fold: str | Aggregate | None = None) -> EstimateKey:
        """Return the key that covers all attacks, in this fold or by default in the headline's.

        If each attack has a test set of its own, that is the key of the mean over those sets.
        """
        key = replace(self.headline.key, fold=fold or self.headline.key.fold)
        return key if self._has_set_for_each_attack else replace(key, attack=Aggregate.ALL)

    def keys_by_attack(self, fold: str | Aggregate | None = None) -> dict[str, EstimateKey]:
        """Return a key for each attack by its name, in this fold or by default in the headline's.

        The keys may have any metric, so pass the one that you need to `row`.
        """
        whole = self.all_attacks_key(fold)
        key_by_attack = {}
        for key in self._rows:
            if key.fold != whole.fold or key.group or key.as_distributed:
                continue
            if self._has_set_for_each_attack:
                if key.attack is Aggregate.ALL:
                    key_by_attack[tidy_name(key.test_set)] = key
            elif key.test_set == whole.test_set and isinstance(key.attack, str):
                key_by_attack[key.attack] = key
        return dict(sorted(key_by_attack.items()))

    def keys_by_role(self, fold: str | Aggregate | None = None) -> dict[str, EstimateKey]:
        """Return the key of the criminal, the accomplice and both. Empty without attempts."""
        whole = self.all_attacks_key(fold)
        if whole.test_set != BOTH_ROLES:
            return {}
        measured = {key.test_set for key in self._rows if key.fold == whole.fold}
        names = [name for name in (*reversed(ROLES), BOTH_ROLES) if name in measured]
        return {name: replace(whole, test_set=name) for name in names}

    def values_by_attack(self, metric: str) -> dict[str, float]:
        """Return a metric for each attack that has it, as the mean over the folds that test it."""
        values = {}
        for attack, key in self.keys_by_attack().items():
            row = self.row(key, metric)
            if row and not math.isnan(row["value"]):
                values[attack] = row["value"]
        return values

    def groups(self) -> list[str]:
        """Return the names of the groups of `--by`, each as `column=value`."""
        return list(dict.fromkeys(key.group for key in self._rows if key.group))

    def metrics(self) -> list[str]:
        """Return the names of the metrics that have a row, including `HEADLINE`."""
        return list(dict.fromkeys(key.metric for key in self._rows))

    @property
    def _has_set_for_each_attack(self) -> bool:
        return (
            self.headline.key.test_set is Aggregate.MEAN
            and self.headline.key.attack is Aggregate.MEAN
        )
