"""Errors that users are meant to read, and the wording that they share."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError


class UserError(Exception):
    """A mistake that the user can mend. The message names the input, the cause and the remedy."""


class JobsFailed(Exception):
    """At least one job did not finish. The others' results are stored."""

    report: Any = None
    """For a suite, the leaderboard of what did finish."""


def unknown_name_error(kind: str, name: str, valid: Iterable[str]) -> UserError:
    """The error for a wrong name, with the nearest right one and all the others."""
    names = list(valid)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UserError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names) or 'none'}.")


def validation_error(what: str, error: ValidationError) -> UserError:
    """The error for values that failed validation, naming each field."""
    faults = []
    for fault in error.errors():
        field = ".".join(map(str, fault["loc"]))
        given = f" = {fault['input']!r}" if field and fault["type"] != "missing" else ""
        faults.append(f"{field}{given}: {fault['msg']}" if field else fault["msg"])
    return UserError(f"Invalid {what}: {'; '.join(faults)}.")
