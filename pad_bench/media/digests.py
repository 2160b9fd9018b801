"""Identifies samples by their bytes, so that a copy is recognised and a changed file is noticed."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Sample
from pad_bench.cache.file_facts import load_facts, store_facts
from pad_bench.media.images import frame_files, is_too_large
from pad_bench.parallel import map_threads
from pad_bench.storage import digest, file_digest

MIN_FILE_AGE_SECONDS = 2
"""A file's digest is cached only if the file last changed more than this many seconds ago.

Timestamps are coarse, so a newer file could change again and still keep the same timestamp.
"""


class _FileState(NamedTuple):
    """The current version of a sample's files, as far as it shows without reading them."""

    key: str
    """A digest of the files' paths, inodes, sizes and timestamps."""
    last_changed: float
    """When any of the files last changed, in seconds since the epoch."""


def content_digests(samples: Sequence[Sample], *, quietly: bool = False) -> dict[str, str]:
    """Return the digest of each sample's bytes, by id.

    The digests are cached, so a file is read again only if its size or timestamps have changed.
    With `quietly`, no progress line is left on the screen afterwards.
    """
    cache_if_changed_before = time.time() - MIN_FILE_AGE_SECONDS
    states = {sample.id: _file_state(sample.path) for sample in samples}
    cached = load_facts(state.key for state in states.values())
    digests = {
        sample_id: cached[state.key] for sample_id, state in states.items() if state.key in cached
    }
    to_cache: dict[str, str] = {}

    def read(sample: Sample) -> None:
        digests[sample.id] = _compute_digest(sample)
        state = states[sample.id]
        if state.last_changed < cache_if_changed_before:
            to_cache[state.key] = digests[sample.id]

    unread = [sample for sample in samples if sample.id not in digests]
    try:
        map_threads("Reading files", read, unread, transient=quietly)
    finally:  # an interrupted command keeps the digests that it has computed
        store_facts(to_cache.copy())
    return digests


def _sample_files(path: Path) -> list[Path]:
    return frame_files(path) if path.is_dir() else [path]


def _file_state(path: Path) -> _FileState:
    stats = [(str(file.absolute()), file.stat()) for file in _sample_files(path)]
    metadata = [
        (name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for name, stat in stats
    ]
    last_changed = max((stat.st_ctime for _, stat in stats), default=time.time())
    return _FileState(digest([str(path), metadata]), last_changed)


def _compute_digest(sample: Sample) -> str:
    files = _sample_files(sample.path)
    if not any(file.stat().st_size for file in files):
        return digest(["empty", sample.id])  # two empty files are not copies of one presentation
    # Hashing a file that is too large to decode would take minutes, so its id is used instead.
    return digest([sample.id if is_too_large(file) else file_digest(file) for file in files])
