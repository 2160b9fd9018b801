"""Notes and progress. Both go to stderr, which leaves stdout to results."""

import re
import sys
import textwrap
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Protocol

import rich.progress
from rich.console import Console

SECONDS_BETWEEN_LINES = 15
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_is_silenced = ContextVar("is_silenced", default=False)


class _LastLine:
    """When the process last told the user anything. Many short activities make a long silence."""

    printed_at = time.monotonic()


class ShowProgress(Protocol):
    """A `Progress` that also takes a detail to show beside the count, such as `loss 0.31`."""

    def __call__(self, what: str, done: int, total: int, detail: str = "") -> None: ...


def note(text: str) -> None:
    """Tell the user something on stderr."""
    if _is_silenced.get():
        return
    with suppress(OSError):  # a closed pipe or terminal must not interrupt the work or its cleanup
        print(wrap(printable(text)), file=sys.stderr, flush=True)
    _LastLine.printed_at = time.monotonic()


@contextmanager
def silenced() -> Iterator[None]:
    """Drop the notes of the calling thread. Other threads are not affected."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def printable(text: str) -> str:
    """Return the text with each control character spelled out, as `\\x1b`.

    XML and LaTeX cannot hold these characters, and a terminal would obey them.
    """
    return _CONTROL.sub(lambda match: ascii(match[0]).strip("'"), text)


def wrap(text: str, width: int = 80) -> str:
    """Break prose for a terminal, keeping paths and options whole."""
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def abbreviate(names: Sequence[str], limit: int = 5, separator: str = ", ") -> str:
    """Join the first few names, and say how many more there are."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + rest


@contextmanager
def progress(*, transient: bool = False) -> Iterator[ShowProgress]:
    """Show progress with the time left: bars on a terminal, plain lines elsewhere.

    Threads may share the function that this yields. Set `transient` for work that is usually over
    at once, so that it leaves no line behind when it is done.
    """
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(bar_width=20),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeRemainingColumn(),
        rich.progress.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
        transient=True,
        speed_estimate_period=300,
        disable=not sys.stderr.isatty(),
    ) as bars:
        yield _Display(bars, transient)


@dataclass
class _Activity:
    """One named piece of work that is in progress."""

    bar: rich.progress.TaskID
    done_at_start: int
    """The steps that were already done when it began, as in a resumed training."""
    started_at: float
    printed_at: float


class _Display:
    """Implements `ShowProgress`. It tells activities apart by their names."""

    def __init__(self, bars: rich.progress.Progress, transient: bool) -> None:
        self._bars, self._transient = bars, transient
        self._activities: dict[str, _Activity] = {}
        self._lock = threading.Lock()

    def __call__(self, what: str, done: int, total: int, detail: str = "") -> None:
        suffix = f", {detail}" if detail else ""
        with self._lock:
            now = time.monotonic()
            if what not in self._activities:
                bar = self._bars.add_task(what, completed=done, total=total, detail=detail)
                self._activities[what] = _Activity(bar, done, now, now)
            activity = self._activities[what]
            elapsed = now - activity.started_at
            silence = now - min(activity.printed_at, _LastLine.printed_at)
            is_time_for_a_line = self._bars.disable and silence >= SECONDS_BETWEEN_LINES
            if done >= total:
                self._bars.remove_task(self._activities.pop(what).bar)
                if is_time_for_a_line or not self._transient:
                    duration = timedelta(seconds=round(elapsed))
                    note(f"{what}: {done}/{total}, done in {duration}{suffix}")
            elif not self._bars.disable:
                self._bars.update(activity.bar, completed=done, total=total, detail=detail)
            elif done > activity.done_at_start and is_time_for_a_line:
                activity.printed_at = now
                left = round(elapsed * (total - done) / (done - activity.done_at_start))
                note(f"{what}: {done}/{total}, {timedelta(seconds=left)} left{suffix}")
