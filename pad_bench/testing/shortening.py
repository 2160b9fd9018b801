"""Shortens a detector's training, so that `plugin check` can train it many times."""

import math
import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from pad_bench.api import Options

USUAL_LENGTH_NAME = re.compile(
    r"((n|num|max|total|train|training)_)*(steps|epochs?|iterations|iters?|updates)"
)


def length_options(options: Options) -> dict[str, int]:
    """Return the options that set the training's length: declared ones, and usual names."""
    return {
        name: value
        for name, value in options
        if (name in options.length_options or USUAL_LENGTH_NAME.fullmatch(name))
        and type(value) is int
    }


def shortened(options: Options, limit: int) -> Options:
    """Return the options with each length limited, converted to JSON and back as in a job.

    If the options refuse so short a training, the limit is doubled until they accept it.
    """
    values, lengths = options.model_dump(mode="json"), length_options(options)
    while limit < max(lengths.values(), default=0):
        limited: dict[str, Any] = {name: min(length, limit) for name, length in lengths.items()}
        if values.get("validate_every") and lengths.get("steps"):  # it keeps its validations
            share = limited["steps"] / lengths["steps"]
            limited["validate_every"] = math.ceil(share * values["validate_every"])
        with suppress(ValidationError):
            return type(options).model_validate(values | limited)
        limit *= 2
    return type(options).model_validate(values)
