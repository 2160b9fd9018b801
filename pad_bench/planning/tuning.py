"""Reads the grid of `run --tune`, and checks that a run can be tuned honestly."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import product

from pad_bench.api import Options, UserError
from pad_bench.api.specs import Learning
from pad_bench.keys.options import options_digest
from pad_bench.registry.detectors import make_options, option_name
from pad_bench.results.record import option_as_text
from pad_bench.splits.fold import Fold

MAX_SETTINGS = 200
RELABELLING_CAVEATS: dict[Learning, str] = {
    "one-class": "NOT ONE-CLASS: it trained on bona fide samples only, but the dev set's attacks "
    "chose its options.",
    "frozen": "NOT FROZEN: it was not trained, but the dev set's attacks chose its options.",
}
"""The caveat of a tuned detector whose `fit` sees no attacks. Its run counts as supervised."""

TuningGrid = dict[str, list[object]]
"""The values to try, by the name of their option."""


def read_grid(tune: Mapping[str, object], fixed: Mapping[str, object]) -> TuningGrid:
    """Return the grid that `tune` stands for. `fixed` has the options that `--set` gives.

    A value of `tune` is a list, or text as on the command line. The options are sorted by name, so
    that their order changes no key.
    """
    grid: TuningGrid = {}
    for given_name, given in tune.items():
        name = option_name(given_name)
        if name in grid:
            raise UserError(f"--tune has {name} twice. List all its values once: {name}=V1,V2.")
        if name in map(option_name, fixed):
            raise UserError(f"The option {name} is both set and tuned. Drop one of the two.")
        grid[name] = _values_to_try(name, given)
    count = math.prod(len(values) for values in grid.values())
    if count > MAX_SETTINGS:
        raise UserError(
            f"--tune makes {count:,} settings, and the limit is {MAX_SETTINGS}. Each is a whole "
            "training in every fold. Tune fewer options or values."
        )
    return dict(sorted(grid.items()))


def grid_settings(
    options_class: type[Options], preset: str, fixed: Mapping[str, object], grid: TuningGrid
) -> list[Options]:
    """Return the checked options of each combination in the grid. An empty grid has just one."""
    settings = []
    values_by_digest: dict[str, dict[str, object]] = {}
    for combination in product(*grid.values()):
        values = dict(zip(grid, combination, strict=True))
        options = make_options(options_class, preset, {**fixed, **values})
        if grid:
            earlier = values_by_digest.setdefault(options_digest(options), values)
            if earlier is not values:
                raise UserError(
                    f"--tune has one setting twice: {_describe(earlier)} is the same as "
                    f"{_describe(values)}. Remove one. Write decimals with a point, as in 0.5."
                )
        settings.append(options)
    return settings


def check_dev_can_choose(fold: Fold, usable: Collection[str] | None = None) -> None:
    """Refuse to tune on a dev set without attacks. `usable` has the samples that show a face."""
    if not any(sample.is_attack and (usable is None or sample.id in usable) for sample in fold.dev):
        raise UserError(
            f"The dev set of fold {fold.name!r} has no usable attack, so --tune has nothing "
            "to choose by. Add attacks to the dev set, for example with another --data, or fix "
            "each option with --set."
        )


def split_values(text: str) -> list[str]:
    """Split text at the commas that are outside brackets, braces and double quotes.

    A value that is in double quotes as a whole loses them.
    """
    values, start, depth, is_quoted = [], 0, 0, False
    for position, character in enumerate(text):
        if character == '"':
            is_quoted = not is_quoted
        elif is_quoted:
            continue
        elif character in "[{":
            depth += 1
        elif character in "]}":
            depth -= 1
        elif character == "," and depth == 0:
            values.append(text[start:position].strip())
            start = position + 1
    values.append(text[start:].strip())
    if depth or is_quoted:
        raise UserError(f"The values {text} of --tune have a bracket or a quote without its pair.")
    if "" in values:
        raise UserError(f"The values {text!r} of --tune have an empty one. Write KEY=V1,V2.")
    return [value[1:-1] if value[0] == value[-1] == '"' else value for value in values]


def join_values(values: Sequence[object]) -> str:
    """Write an option's values as `--tune` takes them. `split_values` reads them again."""
    texts = []
    for value in values:
        text = option_as_text(value)
        needs_quotes = isinstance(value, str) and not re.fullmatch(r"[\w.+/-]+", text)
        texts.append(f'"{text}"' if needs_quotes else text)
    return ",".join(texts)


def _values_to_try(name: str, given: object) -> list[object]:
    values: list[object] = [given]
    if isinstance(given, str):
        values = [*split_values(given)]
    elif isinstance(given, list | tuple | range):
        values = list(given)
    elif hasattr(given, "tolist") and isinstance(given.tolist(), list):  # a NumPy array or a Series
        values = given.tolist()
    elif isinstance(given, set | frozenset):  # it has no order, by which ties are broken
        raise UserError(f"Give the values of {name} to tune as a list, not as a set.")
    if len(values) < 2:
        raise UserError(
            f"--tune {name} needs two or more values to choose from, and got {given!r}. Write "
            f"{name}=V1,V2, with no brackets around them all. For one value, use --set."
        )
    return values


def _describe(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())
