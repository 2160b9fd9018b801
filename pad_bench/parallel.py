"""Works through many files at once. Decoding, hashing and MTCNN all release the GIL."""

import os
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from pad_bench.console import progress

MAX_THREADS = 8

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """Return the number of threads to read files with."""
    return min(os.cpu_count() or 1, MAX_THREADS)


def map_threads(
    what: str, work: Callable[[Item], Result], items: Sequence[Item], *, transient: bool = False
) -> list[Result]:
    """Apply `work` to each item in threads, and return the results in order.

    `what` names the activity in the progress display, and `transient` is passed to `progress`.
    """
    results: list[Result] = []
    if items:
        with progress(transient=transient) as show, ThreadPool(thread_count()) as pool:
            show(what, 0, len(items))
            for result in pool.imap(work, items):
                results.append(result)
                show(what, len(results), len(items))
    return results
