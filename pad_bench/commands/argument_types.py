"""Checks the arguments that Python callers pass against a command's annotations."""

import os
import reprlib
from collections.abc import Mapping, Sequence
from inspect import Parameter
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin

import numpy as np
import pandas as pd
from pydantic import ConfigDict, TypeAdapter, ValidationError

from pad_bench.api import UserError

_LIST_LIKE = (list, tuple, range, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


def check_argument(command: str, parameter: Parameter, value: object) -> Any:
    """Return the value in plain Python types. Raise `UserError` if it has a wrong type."""
    plain = _as_plain_python(value)
    adapter = TypeAdapter(parameter.annotation, config=ConfigDict(arbitrary_types_allowed=True))
    try:
        adapter.validate_python(plain, strict=True)
    except ValidationError:
        given = type(value).__name__
        if not isinstance(value, pd.DataFrame):
            given += f" {reprlib.repr(value)}"
        raise UserError(
            f"The argument `{parameter.name}` of pad_bench.{command} must be "
            f"{_describe(parameter.annotation)}, not the {given}."
        ) from None
    return plain


def _as_plain_python(value: object) -> object:
    """Convert numpy's numbers, list-like objects and path-like objects."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, _LIST_LIKE):
        return [_as_plain_python(item) for item in value]
    if isinstance(value, set) and all(isinstance(item, int) for item in value):
        return sorted(value)  # only seeds are whole numbers, and their order does not matter
    if isinstance(value, os.PathLike):
        return Path(value)
    return value


def _describe(annotation: Any) -> str:
    """Put an annotation in words, such as `int, a list of int or None`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        return "None" if annotation is NoneType else str(annotation.__name__)
    names = [_describe(argument) for argument in arguments]
    if origin is Sequence:
        return f"a list of {names[0]}"
    if origin is Mapping:
        return f"a dict from {names[0]} to {names[1]}"
    return f"{', '.join(names[:-1])} or {names[-1]}"
