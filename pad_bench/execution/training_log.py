"""Collects the values that a detector passes to `context.log`, across restarts of its job."""

import json
import operator
from pathlib import Path
from typing import SupportsFloat, SupportsIndex

from pad_bench.results.curves import Curves
from pad_bench.storage import writing_to_cache

MAX_CURVES = 100
MAX_NAME_LENGTH = 60


class TrainingLog:
    """A file with one JSON line for each call of `context.log`.

    Each line is written at once, so a job that is killed loses nothing that it has logged.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        self._names: set[str] = set()
        if file.exists():
            self._append("")  # this ends a line that a kill may have cut

    def add(self, step: SupportsIndex, values: dict[str, SupportsFloat]) -> dict[str, float]:
        """Store one step's values, and return them as plain numbers."""
        numbers = _as_numbers(values)
        self._names.update(numbers)
        if len(self._names) > MAX_CURVES:
            raise ValueError(f"`context.log` got over {MAX_CURVES} names, which is the limit")
        self._append(json.dumps([operator.index(step), numbers]))
        return numbers

    def curves(self) -> Curves:
        """Return the logged values. A restarted job replaces the steps that it takes again."""
        curves: Curves = {}
        if not self._file.exists():
            return curves
        with self._file.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                try:
                    step, values = json.loads(line)
                except (ValueError, TypeError):
                    continue
                for name, value in values.items():
                    curves.setdefault(name, {})[step] = value
        return curves

    def _append(self, line: str) -> None:
        with writing_to_cache():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="utf-8") as file:
                file.write(line + "\n")


def _as_numbers(values: dict[str, SupportsFloat]) -> dict[str, float]:
    """Check the arguments of `context.log`, and turn tensors and arrays into floats."""
    numbers = {}
    for name, value in values.items():
        # A name heads a column, where a spreadsheet would take `=` or `-` for a formula.
        if not (name[:1].isalnum() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
            raise ValueError(
                f"`context.log` got the name {name!r}. A name starts with a letter or a digit, "
                f"and has at most {MAX_NAME_LENGTH} characters"
            )
        try:
            # Unlike `float`, a tensor's `item` does not warn if the tensor has a gradient.
            numbers[name] = float(value.item() if hasattr(value, "item") else value)
        except (TypeError, ValueError, RuntimeError) as error:
            raise TypeError(f"`context.log` needs a single number for {name!r}") from error
    return numbers
