"""The crop cache: each sample's face crops as one lossless file, keyed by content and recipe."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Box, Crop, Sample
from pad_bench.console import note, some
from pad_bench.data.cache import entry_file, require_room
from pad_bench.data.cropping import Cropped, crop_sample, square_of
from pad_bench.data.equalising import Equalising
from pad_bench.data.faces import resize
from pad_bench.data.frames import sample_frames
from pad_bench.data.images import IMAGE_SUFFIXES, Unreadable
from pad_bench.data.parallel import map_threads
from pad_bench.storage import atomically, digest, is_stored

VERSION = 2
"""Raise it with any change to decoding, face finding or cropping that alters the pixels."""
MOST_FILES_NAMED = 20

Entries = NDArray[np.void]
"""One for each sampled frame: its `pixels`, `number`, `box` and whether it `has_face`."""


def prepare_crops(
    samples: Sequence[Sample], contents: Mapping[str, str], crop: Crop, frames: int
) -> dict[str, Path]:
    """Crop what is not cached yet. Returns each sample's file by id, less the unreadable ones."""

    def make(sample: Sample) -> Entries:
        memo = entry_file("faces", digest([VERSION, contents[sample.id], frames]), ".json")
        found = crop_sample(sample, frames, crop.scale, partial(resize, crop=crop), memo)
        return _entries(found, crop.size)

    files = _files(samples, contents, crop, frames)
    missing = _missing(samples, files)
    require_room(_bytes_for(missing, crop.size, frames))
    return _cached("Cropping faces", missing, files, make)


def bytes_to_prepare(
    samples: Sequence[Sample], contents: Mapping[str, str], crop: Crop, frames: int
) -> int:
    return _bytes_for(_missing(samples, _files(samples, contents, crop, frames)), crop.size, frames)


def equalised_crops(
    samples: Sequence[Sample], crops: Mapping[str, Path], crop: Crop, frames: int, to: Equalising
) -> dict[str, Path]:
    """The faces in `crops` again, equalised. They are stored small, and resized when read."""

    def make(sample: Sample) -> Entries:
        found = []
        for number, image, box in located_frames(sample, crops[sample.id], frames):
            square = square_of(sample, image, box, crop.scale)
            found.append(Cropped(number, box, square and to.apply(square, crop.scale)))
        return _entries(found, to.side(crop.scale))

    readable = [sample for sample in samples if sample.id in crops]
    files = {s.id: _file([crops[s.id].name, astuple(to)]) for s in readable}
    return _cached(f"Equalising faces to {to.face} pixels", _missing(readable, files), files, make)


def located_frames(
    sample: Sample, crops: Path, frames: int
) -> Iterator[tuple[int, Image.Image, Box | None]]:
    """A cached sample's frames, decoded again, each with its face's box."""
    entries = np.load(crops, mmap_mode="r")
    for (number, image), entry in zip(sample_frames(sample.path, frames), entries, strict=True):
        yield number, image, Box(*entry["box"].tolist()) if entry["has_face"] else None


def _files(
    samples: Sequence[Sample], contents: Mapping[str, str], crop: Crop, frames: int
) -> dict[str, Path]:
    recipe = astuple(crop), frames
    return {s.id: _file([contents[s.id], s.face, s.face_frame, recipe]) for s in samples}


def _file(key: object) -> Path:
    return entry_file("crops", digest([VERSION, key]), ".npy")


def _missing(samples: Sequence[Sample], files: Mapping[str, Path]) -> list[Sample]:
    return list({files[s.id]: s for s in samples if not is_stored(files[s.id])}.values())


def _bytes_for(samples: Sequence[Sample], side: int, frames: int) -> int:
    stills = sum(sample.path.suffix.lower() in IMAGE_SUFFIXES for sample in samples)
    return (stills + (len(samples) - stills) * frames) * side * side * 3 + len(samples) * 4096


def _cached(
    what: str,
    missing: Sequence[Sample],
    files: Mapping[str, Path],
    make: Callable[[Sample], Entries],
) -> dict[str, Path]:
    def prepare(sample: Sample) -> str | None:
        try:
            entries = make(sample)
        except Unreadable as error:
            return f"Cannot read {sample.path}: {error}."
        with atomically(files[sample.id]) as file:
            np.save(file, entries)
        return None

    faults = list(filter(None, map_threads(what, prepare, missing)))
    for fault in faults[:MOST_FILES_NAMED]:
        note(fault)
    if len(faults) > MOST_FILES_NAMED:
        note(f"{len(faults) - MOST_FILES_NAMED:,} more files cannot be read.")
    return {name: file for name, file in files.items() if is_stored(file)}


def usable(samples: Sequence[Sample], files: Mapping[str, Path]) -> set[str]:
    """The ids of the samples that gave a crop. Those that show no face are named in a note."""
    readable = [sample for sample in samples if sample.id in files]
    found = {s.id for s in readable if np.load(files[s.id], mmap_mode="r")["has_face"].any()}
    if faceless := [str(sample.path) for sample in readable if sample.id not in found]:
        note(
            f"No face in {len(faceless):,} of {len(samples):,} samples: {some(faceless)}. A "
            "manifest can give a face box inside the frame, or mark ready crops with cropped=yes."
        )
    return found


def _entries(found: list[Cropped], side: int) -> Entries:
    """The pixels come first, so that an entry's offset is theirs too."""
    fields = [("pixels", "u1", (side, side, 3)), ("number", "<i4"), ("box", "<f8", (4,))]
    entries = np.zeros(len(found), [*fields, ("has_face", "?")])
    for index, (number, box, face) in enumerate(found):
        entries[index] = (np.asarray(face), number, box, True) if face else (0, number, 0, False)
    return entries
