"""Finds the samples whose files are unreadable or truncated."""

from collections.abc import Mapping, Sequence

from pad_bench.api import Sample
from pad_bench.api.samples import Attempt, live_photos_of
from pad_bench.cache.file_facts import load_facts, store_facts
from pad_bench.console import note
from pad_bench.media.frames import why_unreadable
from pad_bench.parallel import map_threads
from pad_bench.preprocessing import crop_cache
from pad_bench.storage import digest

MAX_FILES_NAMED = 20
LIVE_PHOTO_CAUSE = "live photo: "
"""Starts the reason of an attempt whose document can be read, and whose live photo cannot."""


def unreadable_samples(samples: Sequence[Sample], digests: Mapping[str, str]) -> dict[str, str]:
    """Return the reason why each unreadable sample is unreadable, by id.

    The cache records which files are intact, so that those are not opened again. An attempt is
    unreadable if either of its images is.
    """
    reasons = _unreadable_files([*samples, *live_photos_of(samples)], digests)
    return with_unreadable_live_photos(samples, reasons)


def with_unreadable_live_photos(
    samples: Sequence[Sample], reasons: Mapping[str, str]
) -> dict[str, str]:
    """Return the samples' reasons by id, given those of their own files and their live photos."""
    if not reasons:
        return {}
    of_samples = {}
    for sample in samples:
        if sample.id in reasons:
            of_samples[sample.id] = reasons[sample.id]
        elif isinstance(sample, Attempt) and (reason := reasons.get(sample.live_photo.id)):
            of_samples[sample.id] = LIVE_PHOTO_CAUSE + reason
    return dict(sorted(of_samples.items()))


def _unreadable_files(samples: Sequence[Sample], digests: Mapping[str, str]) -> dict[str, str]:
    keys = {sample.id: _intact_key(sample, digests) for sample in samples}
    known_intact = load_facts(keys.values())
    newly_intact: dict[str, str] = {}
    reason_by_key: dict[str, str] = {}

    def check(sample: Sample) -> None:
        if reason := why_unreadable(sample.path):
            reason_by_key[keys[sample.id]] = reason
        else:
            newly_intact[keys[sample.id]] = "yes"

    # Copies of a file share a key, and so do the attempts of one document.
    unchecked = {keys[each.id]: each for each in samples if keys[each.id] not in known_intact}
    try:
        map_threads("Opening files", check, list(unchecked.values()))
    finally:  # an interrupted command keeps the checks that it has finished
        store_facts(newly_intact.copy())
    return {name: reason_by_key[key] for name, key in keys.items() if key in reason_by_key}


def remember_as_intact(samples: Sequence[Sample], digests: Mapping[str, str]) -> None:
    """Record that these samples were decoded in full, so that they need no check."""
    store_facts({_intact_key(sample, digests): "yes" for sample in samples})


def _intact_key(sample: Sample, digests: Mapping[str, str]) -> str:
    return digest(["sound", crop_cache.VERSION, digests[sample.id], sample.path.suffix])


def note_unreadable(samples: Sequence[Sample], causes: Mapping[str, str]) -> None:
    """Tell the user which of these samples cannot be read. `causes` has the reasons, by id."""
    unreadable = (sample for sample in samples if sample.id in causes)
    lines = list(dict.fromkeys(_cannot_read(sample, causes[sample.id]) for sample in unreadable))
    for line in lines[:MAX_FILES_NAMED]:
        note(line)
    if len(lines) > MAX_FILES_NAMED:
        note(f"{len(lines) - MAX_FILES_NAMED:,} more files cannot be read.")


def _cannot_read(sample: Sample, cause: str) -> str:
    if isinstance(sample, Attempt) and cause.startswith(LIVE_PHOTO_CAUSE):
        cause = cause.removeprefix(LIVE_PHOTO_CAUSE)
        return f"Cannot read the live photo {sample.live_photo.path}: {cause}."
    return f"Cannot read {sample.path}: {cause}."
