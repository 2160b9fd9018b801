"""Stops a training midway, as Ctrl-C or a cluster's time limit stops a job."""

import signal
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pad_bench.api import Progress

STOPS = 3


class ProgressReport(NamedTuple):
    what: str
    done: int
    total: int


class _Stopped(BaseException):
    """Ends a `fit` as SIGTERM would end its process."""


def can_stop_a_fit() -> bool:
    """Return whether this thread may handle signals, which only the main thread may."""
    return threading.current_thread() is threading.main_thread()


def places_to_stop(reports: Sequence[ProgressReport]) -> list[ProgressReport]:
    """Pick a few of a whole training's reports, evenly spaced, to reach each of its stages."""
    midway = [report for report in reports if 0 < report.done < report.total]
    if not midway:
        return []
    places = [midway[len(midway) * stop // (STOPS + 1)] for stop in range(1, STOPS + 1)]
    return list(dict.fromkeys(places))


def fit_until(place: ProgressReport, fit: Callable[[Progress], object]) -> None:
    """Call `fit` with a `progress` function that sends SIGTERM once it gets this report."""
    has_sent = False

    def progress(what: str, done: int, total: int) -> None:
        nonlocal has_sent
        if (what, done, total) == place and not has_sent:
            has_sent = True
            signal.raise_signal(signal.SIGTERM)

    def stop(number: int, frame: object) -> None:
        if has_sent:
            raise _Stopped
        raise KeyboardInterrupt  # someone else has sent it, to end the command

    previous_handler = signal.signal(signal.SIGTERM, stop)
    try:
        fit(progress)
    except _Stopped:
        pass
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
