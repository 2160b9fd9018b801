"""What a user declares about their own data with `--label` and `--column`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Declarations:
    """How to read a manifest or class folders. It is false if nothing is declared."""

    labels: dict[str, str] = field(default_factory=dict)
    """The meaning of each of the user's own labels, as in `{"1": "attack"}`."""
    columns: dict[str, str] = field(default_factory=dict)
    """The column of each role, by name or by number from 1."""

    @classmethod
    def of(cls, labels: Mapping[Any, Any] | None, columns: Mapping[str, Any] | None) -> Self:
        """Return the declarations of a Python caller or a TOML file, who may give numbers."""
        return cls(
            {str(label): str(meaning) for label, meaning in (labels or {}).items()},
            {role: str(column) for role, column in (columns or {}).items()},
        )

    def __bool__(self) -> bool:
        return bool(self.labels or self.columns)

    def __hash__(self) -> int:
        return hash((frozenset(self.labels.items()), frozenset(self.columns.items())))


NOTHING_DECLARED = Declarations()
