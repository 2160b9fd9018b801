"""The exceptions that users are meant to read, and builders for common messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from pydantic import ValidationError

if TYPE_CHECKING:
    import pandas as pd

    from pad_bench.report.formats import Report


class UserError(Exception):
    """A mistake that the user can fix. The message names the input, the cause and the remedy."""


class CommandFailed(Exception):
    """A command has run, but its outcome is a failure. The command line exits with 1."""

    def __init__(self, message: str, report: "Report | None" = None) -> None:
        super().__init__(message)
        self.report = report

    @property
    def rows(self) -> "pd.DataFrame | None":
        """The rows that the command would have returned, if it has any."""
        return self.report.rows if self.report else None


class JobsFailed(CommandFailed):
    """At least one job did not finish. The results of the other jobs are stored.

    For a suite, `rows` is the leaderboard of the jobs that did finish.
    """


class GateFailed(CommandFailed):
    """A check that the caller asked for has failed, such as `compare(..., gate=True)`."""


def unknown_name_error(kind: str, name: str, valid: Iterable[str]) -> UserError:
    """Build the error for a wrong name. It suggests the closest valid name and lists them all."""
    names = list(valid)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UserError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names) or 'none'}.")


def validation_error(what: str, error: ValidationError) -> UserError:
    """Turn pydantic's error into one that names each invalid field of `what`."""
    problems = []
    for problem in error.errors():
        field = ".".join(map(str, problem["loc"]))
        if not field:
            problems.append(problem["msg"])
        elif problem["type"] == "missing":
            problems.append(f"{field}: {problem['msg']}")
        else:
            problems.append(f"{field} = {problem['input']!r}: {problem['msg']}")
    return UserError(f"Invalid {what}: {'; '.join(problems)}.")
