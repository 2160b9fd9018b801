"""Identifies samples by their bytes, so that a copy is recognised and a changed file is noticed."""

import time
from collections.abc import Sequence
from pathlib import Path

from pad_bench.api import Sample
from pad_bench.cache.file_facts import recall, remember
from pad_bench.media.images import frame_files, is_too_large
from pad_bench.parallel import map_threads
from pad_bench.storage import digest, file_digest

# A file this fresh could change again without a new time stamp, so its digest is not remembered.
SETTLED_SECONDS = 2


def content_digests(samples: Sequence[Sample], *, quietly: bool = False) -> dict[str, str]:
    """Each sample's digest, by id. A file is read again only if its size or times have changed."""
    settled = time.time() - SETTLED_SECONDS
    stamps = {sample.id: _stamp(sample.path) for sample in samples}
    known = recall(stamp for stamp, _ in stamps.values())
    found = {name: known[stamp] for name, (stamp, _) in stamps.items() if stamp in known}
    fresh: dict[str, str] = {}

    def read(sample: Sample) -> None:
        found[sample.id] = _digest(sample)
        stamp, changed = stamps[sample.id]
        if changed < settled:
            fresh[stamp] = found[sample.id]

    unread = [sample for sample in samples if sample.id not in found]
    try:
        map_threads("Reading files", read, unread, transient=quietly)
    finally:  # an interrupted command keeps what it has read
        remember(fresh.copy())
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
