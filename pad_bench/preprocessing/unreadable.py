"""Finds the samples whose files are unreadable or cut short."""

from collections.abc import Mapping, Sequence

from pad_bench.api import Sample
from pad_bench.cache.file_facts import recall, remember
from pad_bench.console import note
from pad_bench.media.frames import why_unreadable
from pad_bench.parallel import map_threads
from pad_bench.preprocessing import crop_cache
from pad_bench.storage import digest

MAX_FILES_NAMED = 20


def unreadable_samples(samples: Sequence[Sample], digests: Mapping[str, str]) -> dict[str, str]:
    """The cause for each such sample, by id. A file that was found sound is not opened again."""
    keys = {
        s.id: digest(["sound", crop_cache.VERSION, digests[s.id], s.path.suffix]) for s in samples
    }
    known = recall(keys.values())
    causes: dict[str, str] = {}
    sound: dict[str, str] = {}

    def check(sample: Sample) -> None:
        if cause := why_unreadable(sample.path):
            causes[sample.id] = cause
        else:
            sound[keys[sample.id]] = "yes"

    try:
        map_threads("Opening files", check, [s for s in samples if keys[s.id] not in known])
    finally:  # an interrupted command keeps what it has learned
        remember(sound.copy())
    return dict(sorted(causes.items()))


def note_unreadable(samples: Sequence[Sample], causes: Mapping[str, str]) -> None:
    lines = [f"Cannot read {s.path}: {causes[s.id]}." for s in samples if s.id in causes]
    for line in lines[:MAX_FILES_NAMED]:
        note(line)
    if len(lines) > MAX_FILES_NAMED:
        note(f"{len(lines) - MAX_FILES_NAMED:,} more files cannot be read.")
