"""Runs a list of checks, and turns the outcome of each into a `Finding`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from pad_bench.api import UserError
from pad_bench.console import progress
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error


class Finding(NamedTuple):
    """The outcome of one check."""

    name: str
    """The name of the detector, dataset or other spec that was checked."""
    check: str
    status: Literal["passed", "failed", "unclear", "skipped"]
    detail: str


class CheckFailed(Exception):
    """A check has failed. The message says how to fix the plugin."""


class CheckUnclear(Exception):
    """A check could not decide. The message says why."""


Check = Callable[[], str]
"""A check returns a sentence about what it saw if it passes, and raises if it does not."""


def run_in_order(
    name: str, prerequisites: Mapping[str, Check], others: Mapping[str, Check]
) -> Iterator[Finding]:
    """Run the prerequisites, then the other checks. A failed prerequisite skips the rest."""
    checks = {**prerequisites, **others}
    failed_prerequisite = None
    with progress(transient=True) as show:
        for done, (title, check) in enumerate(checks.items()):
            show(f"Checking {name}", done, len(checks))
            if failed_prerequisite:
                yield Finding(name, title, "skipped", f"Fix {failed_prerequisite!r} first.")
                continue
            finding = _run_one(name, title, check)
            if finding.status == "failed" and title in prerequisites:
                failed_prerequisite = title
            yield finding


def _run_one(name: str, title: str, check: Check) -> Finding:
    try:
        return Finding(name, title, "passed", check())
    except CheckUnclear as doubt:
        return Finding(name, title, "unclear", str(doubt))
    except (CheckFailed, UserError) as failure:
        return Finding(name, title, "failed", str(failure))
    except PLUGIN_ERRORS as error:
        return Finding(name, title, "failed", f"{describe_error(error)}.")
