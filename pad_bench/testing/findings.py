"""What a check finds."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from pad_bench.api import UserError
from pad_bench.console import progress
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error


class Finding(NamedTuple):
    name: str
    check: str
    status: Literal["passed", "failed", "unclear", "skipped"]
    detail: str


class Fault(Exception):
    """A check failed. The message says how to mend it."""


class Unclear(Exception):
    """A check could not decide."""


Check = Callable[[], str]
"""Returns what it saw, or raises."""


def findings(name: str, first: Mapping[str, Check], rest: Mapping[str, Check]) -> Iterator[Finding]:
    """Run the checks in order. Once one of the `first` has failed, no later one can run."""
    blocked, checks = "", {**first, **rest}
    with progress(transient=True) as show:
        for done, (check, run) in enumerate(checks.items()):
            show(f"Checking {name}", done, len(checks))
            finding = Finding(name, check, "skipped", blocked) if blocked else _of(name, check, run)
            if finding.status == "failed" and check in first:
                blocked = f"Mend {check!r} first."
            yield finding


def _of(name: str, check: str, run: Check) -> Finding:
    try:
        return Finding(name, check, "passed", run())
    except Unclear as doubt:
        return Finding(name, check, "unclear", str(doubt))
    except (Fault, UserError) as fault:
        return Finding(name, check, "failed", str(fault))
    except PLUGIN_ERRORS as error:
        return Finding(name, check, "failed", f"{describe_error(error)}.")
