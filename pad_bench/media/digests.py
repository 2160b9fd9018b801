"""Identifies samples by their bytes, so that a copy is recognised and a changed file is noticed."""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Sample
from pad_bench.api.samples import document_id, live_photos_of, one_per_document
from pad_bench.cache.entries import CacheMiss, read_block, write_entry
from pad_bench.cache.file_facts import load_facts, store_facts
from pad_bench.cache.folders import entry_file
from pad_bench.media.images import frame_files, is_too_large
from pad_bench.parallel import map_threads
from pad_bench.storage import digest, file_digest, text_digest

MIN_FILE_AGE_SECONDS = 2
"""A file's digest is cached only if the file last changed more than this many seconds ago.

Timestamps are coarse, so a newer file could change again and still keep the same timestamp.
"""
MIN_SAMPLES_FOR_ONE_ENTRY = 1000
"""From this size, a dataset's digests are also cached together, which is far faster to read."""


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

    An attempt has the digest of its document, and its live photo gets an entry of its own.
    """
    live_photos = live_photos_of(samples)
    if not live_photos:
        return _digests_of_files(samples, quietly)
    documents = one_per_document(samples)
    digests = _digests_of_files([*documents, *live_photos], quietly)
    by_document = {document_id(sample): digests[sample.id] for sample in documents}
    return digests | {sample.id: by_document[document_id(sample)] for sample in samples}


def _digests_of_files(samples: Sequence[Sample], quietly: bool) -> dict[str, str]:
    cache_if_changed_before = time.time() - MIN_FILE_AGE_SECONDS
    working_folder = str(Path.cwd())
    states = [_file_state(sample.path, working_folder) for sample in samples]
    if len(samples) < MIN_SAMPLES_FOR_ONE_ENTRY:
        return _digests_one_by_one(samples, states, cache_if_changed_before, quietly)

    ids = [sample.id for sample in samples]
    key = text_digest("\0".join([*ids, *(state.key for state in states)]))
    file = entry_file("digests", key, ".digests")
    with suppress(CacheMiss):
        return dict(zip(ids, read_block(file).decode().split(), strict=True))
    digests = _digests_one_by_one(samples, states, cache_if_changed_before, quietly)
    if max(state.last_changed for state in states) < cache_if_changed_before:
        write_entry(file, [" ".join(digests[sample_id] for sample_id in ids).encode()])
    return digests


def _digests_one_by_one(
    samples: Sequence[Sample],
    states: Sequence[_FileState],
    cache_if_changed_before: float,
    quietly: bool,
) -> dict[str, str]:
    cached = load_facts(state.key for state in states)
    digests, unread = {}, []
    for sample, state in zip(samples, states, strict=True):
        if state.key in cached:
            digests[sample.id] = cached[state.key]
        else:
            unread.append((sample, state))
    to_cache: dict[str, str] = {}

    def read(sample_and_state: tuple[Sample, _FileState]) -> None:
        sample, state = sample_and_state
        digests[sample.id] = _compute_digest(sample)
        if state.last_changed < cache_if_changed_before:
            to_cache[state.key] = digests[sample.id]

    try:
        map_threads("Reading files", read, unread, transient=quietly)
    finally:  # an interrupted command keeps the digests that it has computed
        store_facts(to_cache.copy())
    return digests


def _sample_files(path: Path) -> list[Path]:
    return frame_files(path) if path.is_dir() else [path]


def _file_state(path: Path, working_folder: str) -> _FileState:
    name = str(path)
    if not path.is_absolute():
        name = f"{working_folder}/{name}"
    status = path.stat()
    if not stat.S_ISDIR(status.st_mode):
        return _FileState(text_digest(_describe(name, status)), status.st_ctime)
    frames = [(file.name, file.stat()) for file in frame_files(path)]
    text = "\0".join([name, *(_describe(*frame) for frame in frames)])
    last_changed = max((each.st_ctime for _, each in frames), default=time.time())
    return _FileState(text_digest(text), last_changed)


def _describe(name: str, status: os.stat_result) -> str:
    return f"{name}\0{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _compute_digest(sample: Sample) -> str:
    files = _sample_files(sample.path)
    if not any(file.stat().st_size for file in files):
        return digest(["empty", sample.id])  # two empty files are not copies of one presentation
    # Hashing a file that is too large to decode would take minutes, so its id is used instead.
    return digest([sample.id if is_too_large(file) else file_digest(file) for file in files])
