"""The threshold of each recogniser, as the JSON file of the public MAP tool gives it."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import UserError
from pad_bench.console import abbreviate, note
from pad_bench.tabular.csv_reader import text_lines
from pad_bench.tabular.vocabulary import name_key

EXAMPLE = '{"NAME": [0.5, true]}, with true for a similarity and false for a distance'


class Threshold(NamedTuple):
    """A similarity matches if it is strictly above `value`, and a distance if strictly below."""

    value: float
    is_similarity: bool


class Thresholds:
    """The user's thresholds, by the recognisers' names in any letter case."""

    def __init__(self, source: Path | Mapping[str, object]) -> None:
        self._source = source if isinstance(source, Path) else "`thresholds`"
        entries = _read_entries(source) if isinstance(source, Path) else list(source.items())
        self._by_name: dict[str, Threshold] = {}
        self._name_by_key: dict[str, str] = {}
        for name, entry in entries:
            if name_key(name) in self._name_by_key:
                raise UserError(f"{self._source} has the recogniser {name} twice. Remove one.")
            self._name_by_key[name_key(name)] = name
            self._by_name[name] = self._parse(name, entry)
        if not entries:
            raise UserError(f"{self._source} names no recogniser. Write {EXAMPLE}.")

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._name_by_key

    def __getitem__(self, name: str) -> Threshold:
        return self._by_name[self._name_by_key[name_key(name)]]

    def spelling(self, name: str, place: object) -> str:
        """Return a recogniser's name as the thresholds have it. `place` is where it was found."""
        if name not in self:
            raise UserError(
                f"{place}: {self._source} has no threshold for the recogniser {name}, but only for "
                f"{abbreviate(self.names)}."
            )
        return self._name_by_key[name_key(name)]

    def of(self, recognisers: Sequence[str]) -> list[Threshold]:
        """Return the thresholds of these recognisers, and tell the user of any unused ones."""
        names = [self.spelling(name, "--recogniser") for name in recognisers]
        if unused := [name for name in self.names if name not in names]:
            note(f"{self._source} also names {abbreviate(unused)}, of which there are no scores.")
        return [self._by_name[name] for name in names]

    def _parse(self, name: str, entry: object) -> Threshold:
        match entry:
            case [int() | float() as value, bool() as is_similarity] if math.isfinite(
                value
            ) and not isinstance(value, bool):
                return Threshold(float(value), is_similarity)
        raise UserError(f"{self._source} has {entry!r} for {name}. Write {EXAMPLE}.")


class _Entries(list[tuple[str, object]]):
    """A JSON object's members. Unlike a dict, this keeps a name that is repeated."""


def _read_entries(file: Path) -> list[tuple[str, object]]:
    with text_lines(file) as text:
        try:
            entries = json.load(text, object_pairs_hook=_Entries)
        except json.JSONDecodeError as error:
            raise UserError(
                f"{file}, line {error.lineno}: it is not JSON ({error.msg}). Write {EXAMPLE}."
            ) from error
    if not isinstance(entries, _Entries):
        raise UserError(f"{file} has no recognisers' names. Write {EXAMPLE}.")
    return entries
