"""Works through many files at once. Decoding, hashing and MTCNN all release the GIL."""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from pad_bench.console import progress

MAX_THREADS = 8
READING_THREADS = 32
MAX_READS_PER_TASK = 64
SLOW_READ_SECONDS = 0.00025
"""Reads that take longer than this on average are handed to the reading threads."""
TOLERATED_READS = 20
"""The time of this many such reads is allowed on top, so that one short delay does not count."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """Return the cores that this process may use: its share of a Slurm node or of a container."""
    allocated = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE") or ""
    # Not every cluster confines a job to its cores.
    return min(_usable_cores(), int(allocated)) if allocated.isdecimal() else _usable_cores()


@cache
def _usable_cores() -> int:
    from joblib import cpu_count  # slow to import

    return int(cpu_count())  # which follows the CPU affinity and the cgroup's quota


def thread_count() -> int:
    """Return the number of threads to decode files with."""
    return min(core_count(), MAX_THREADS)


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


def map_reads(read: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply a function that reads a small file to each item, many at a time if the reads are slow.

    A network file system takes a millisecond for each request, but serves many at once. Files that
    are in memory are read fastest by one thread, as more would only compete for the GIL.
    """
    results: list[Result] = []
    started = time.perf_counter()
    for item in items:
        if time.perf_counter() - started > SLOW_READ_SECONDS * (len(results) + TOLERATED_READS):
            break
        results.append(read(item))
    rest = items[len(results) :]
    if not rest:
        return results
    size = min(math.ceil(len(rest) / READING_THREADS), MAX_READS_PER_TASK)
    parts = [rest[start : start + size] for start in range(0, len(rest), size)]
    for part in _reading_threads(os.getpid()).map(lambda part: list(map(read, part)), parts):
        results += part
    return results


@cache
def _reading_threads(process_id: int) -> ThreadPoolExecutor:
    """Return a process's pool. A forked process needs its own, as it inherits no thread."""
    return ThreadPoolExecutor(READING_THREADS, "padbench-read")
