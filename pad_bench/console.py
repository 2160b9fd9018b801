"""Notes and progress. Both go to stderr, which leaves stdout to results."""

import sys
import textwrap
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import rich.progress
from rich.console import Console

from pad_bench.api import Progress

SECONDS_BETWEEN_LINES = 15


def note(text: str) -> None:
    print(wrap(text), file=sys.stderr, flush=True)


def wrap(text: str, width: int = 80) -> str:
    """Break prose for a terminal, keeping paths and options whole."""
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def some(names: Sequence[str], most: int = 5, between: str = ", ") -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + rest


@contextmanager
def progress(prefix: str = "", *, passing: bool = False) -> Iterator[Progress]:
    """Show progress with the time left: bars on a terminal, plain lines elsewhere.

    `passing` work is mostly over at once, and leaves no line or bar to say that it is done.
    """
    if not sys.stderr.isatty():
        yield _Lines(prefix, passing)
        return
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(bar_width=20),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
        transient=passing,
        speed_estimate_period=300,
    ) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def show(what: str, done: int, total: int) -> None:
            if what not in tasks:
                tasks[what] = bars.add_task(prefix + what)
            bars.update(tasks[what], completed=done, total=total)

        yield show


class _Lines:
    def __init__(self, prefix: str, passing: bool) -> None:
        self.prefix, self.passing = prefix, passing
        self.what = ""
        self.started = self.printed = 0.0

    def __call__(self, what: str, done: int, total: int) -> None:
        now = time.monotonic()
        if what != self.what:
            self.what, self.started, self.printed = what, now, now
        elapsed = now - self.started
        if done == total and not self.passing:
            when = f"done in {timedelta(seconds=round(elapsed))}"
        elif done and now - self.printed >= SECONDS_BETWEEN_LINES:
            when = f"{timedelta(seconds=round(elapsed * (total - done) / done))} left"
        else:
            return
        self.printed = now
        note(f"{self.prefix}{what}: {done}/{total}, {when}")
