"""Identifies samples by their bytes, so that a copy is recognised and a changed file is noticed."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pad_bench.api import Sample
from pad_bench.data.images import frame_files, is_too_large
from pad_bench.data.parallel import map_threads
from pad_bench.storage import cache_folder, digest, file_digest

# A file this fresh could change again without a new time stamp, so its digest is not remembered.
SETTLED_SECONDS = 2


def content_digests(samples: Sequence[Sample]) -> dict[str, str]:
    """Each sample's digest, by id. A file is read again only if its size or times have changed."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_folder() / "digests.sqlite", timeout=60)) as memo:
        memo.execute("CREATE TABLE IF NOT EXISTS digests (stamp TEXT PRIMARY KEY, digest TEXT)")
        settled = time.time() - SETTLED_SECONDS
        found: dict[str, str] = {}
        unread = []
        for sample in samples:
            stamp, changed = _stamp(sample.path)
            row = memo.execute("SELECT digest FROM digests WHERE stamp = ?", [stamp]).fetchone()
            if row:
                found[sample.id] = row[0]
            else:
                unread.append((sample, stamp if changed < settled else None))
        fresh: list[tuple[str, str]] = []

        def read(item: tuple[Sample, str | None]) -> None:
            found[item[0].id] = value = _digest(item[0])
            if item[1]:
                fresh.append((item[1], value))

        try:
            map_threads("Reading files", read, unread)
        finally:  # an interrupted command keeps what it has read
            with memo:
                memo.executemany("REPLACE INTO digests VALUES (?, ?)", fresh[:])
    return found


def _files(path: Path) -> list[Path]:
    return frame_files(path) if path.is_dir() else [path]


def _stamp(path: Path) -> tuple[str, float]:
    """What tells this state of a sample from others, and when it last changed."""
    stats = [(str(file.absolute()), file.stat()) for file in _files(path)]
    states = [(name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats]
    return digest([str(path), states]), max((s.st_ctime for _, s in stats), default=time.time())


def _digest(sample: Sample) -> str:
    files = _files(sample.path)
    if not any(file.stat().st_size for file in files):
        return digest(["empty", sample.id])  # two empty files are not copies of one presentation
    # A file that is too large to decode is not worth the minutes of reading it.
    return digest([sample.id if is_too_large(file) else file_digest(file) for file in files])
