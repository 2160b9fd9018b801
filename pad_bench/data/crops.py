"""The crop cache: each sample's face crops as one lossless file, keyed by content and recipe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Box, Crop, Pixels, Sample
from pad_bench.console import note, some
from pad_bench.data.equalising import Equalising
from pad_bench.data.faces import find_face, resize, square_around
from pad_bench.data.frames import sample_frames
from pad_bench.data.images import Unreadable
from pad_bench.data.parallel import map_threads
from pad_bench.storage import atomically, cache_folder, digest

VERSION = 1
"""Raise it with any change to decoding, face finding or cropping that alters the pixels."""
MOST_FILES_NAMED = 20

Entries = NDArray[np.void]
"""One for each sampled frame: its `pixels`, `number`, `box` and whether it `has_face`."""


def prepare_crops(
    samples: Sequence[Sample], contents: Mapping[str, str], crop: Crop, frames: int
) -> dict[str, Path]:
    """Crop what is not cached yet. Returns each sample's file by id, less the unreadable ones."""

    def make(sample: Sample) -> Entries:
        found = []
        for number, image in sample_frames(sample.path, frames):
            box = _locate(image, sample)
            square = _cut(image, sample, box, crop)
            found.append((square and resize(square, crop), number, box))
        return _entries(found, crop.size)

    keys = {s.id: [contents[s.id], s.face, astuple(crop), frames] for s in samples}
    return _cached("Cropping faces", samples, keys, make)


def equalised_crops(
    samples: Sequence[Sample], crops: Mapping[str, Path], crop: Crop, frames: int, to: Equalising
) -> dict[str, Path]:
    """The faces in `crops` again, equalised. They are stored small, and resized when read."""
    side = round(to.face * crop.scale)

    def make(sample: Sample) -> Entries:
        found = []
        entries = np.load(crops[sample.id], mmap_mode="r")
        for (number, image), entry in zip(sample_frames(sample.path, frames), entries, strict=True):
            box = Box(*entry["box"].tolist()) if entry["has_face"] else None
            square = _cut(image, sample, box, crop)
            found.append((square and to.apply(square, side), number, box))
        return _entries(found, side)

    readable = [sample for sample in samples if sample.id in crops]
    keys = {sample.id: [crops[sample.id].name, astuple(to)] for sample in readable}
    return _cached(f"Equalising faces to {to.face} pixels", readable, keys, make)


def _cached(
    what: str,
    samples: Sequence[Sample],
    keys: Mapping[str, object],
    make: Callable[[Sample], Entries],
) -> dict[str, Path]:
    files = {}
    for name, key in keys.items():
        hashed = digest([VERSION, key])
        files[name] = cache_folder() / "crops" / hashed[:2] / f"{hashed}.npy"

    def prepare(sample: Sample) -> str | None:
        try:
            entries = make(sample)
        except Unreadable as error:
            return f"Cannot read {sample.path}: {error}."
        with atomically(files[sample.id]) as partial:
            np.save(partial, entries)
        return None

    missing = {files[sample.id]: sample for sample in samples if not files[sample.id].exists()}
    faults = list(filter(None, map_threads(what, prepare, list(missing.values()))))
    for fault in faults[:MOST_FILES_NAMED]:
        note(fault)
    if len(faults) > MOST_FILES_NAMED:
        note(f"{len(faults) - MOST_FILES_NAMED:,} more files cannot be read.")
    return {name: file for name, file in files.items() if file.exists()}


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


class CachedFrames:
    """The `Frames` of some cached samples. A sample without a file has none."""

    def __init__(self, samples: Sequence[Sample], files: Mapping[str, Path], crop: Crop) -> None:
        self._files = {index: files[s.id] for index, s in enumerate(samples) if s.id in files}
        self._crop, self._stored_side = crop, crop.size
        self.faceless: list[tuple[int, int]] = []
        """The sample and frame number of each frame that shows no face."""
        places = []
        for sample, file in self._files.items():
            entries = np.load(file, mmap_mode="r")
            self._stored_side = entries["pixels"].shape[1]
            for row, (number, has_face) in enumerate(entries[["number", "has_face"]].tolist()):
                if has_face:
                    places.append((sample, number, entries.offset + row * entries.itemsize))
                else:
                    self.faceless.append((sample, number))
        self.sample, self.number, self._offset = np.array(places, np.intp).reshape(-1, 3).T
        self.is_attack = np.array([s.is_attack for s in samples], bool)[self.sample]

    def __len__(self) -> int:
        return len(self.sample)

    def read(self, indices: NDArray[np.intp]) -> Pixels:
        images = np.empty((len(indices), self._stored_side, self._stored_side, 3), np.uint8)
        for image, index in zip(images, indices, strict=True):
            path = self._files[self.sample[index]]
            with path.open("rb") as file:
                file.seek(self._offset[index])
                if file.readinto(image.data) != image.nbytes:
                    raise OSError(f"The cached crop {path} is cut short. Delete it.")
        if self._stored_side != self._crop.size:
            return np.array([resize(Image.fromarray(image), self._crop) for image in images])
        return images


def _locate(image: Image.Image, sample: Sample) -> Box | None:
    if sample.face == "whole":
        return Box(0, 0, *image.size)
    if sample.face == "detect":
        face = find_face(image)
        return face.box if face else None
    return sample.face


def _cut(image: Image.Image, sample: Sample, box: Box | None, crop: Crop) -> Image.Image | None:
    if sample.face == "whole":
        return image
    return square_around(image, box, crop.scale) if box else None


def _entries(found: list[tuple[Image.Image | None, int, Box | None]], side: int) -> Entries:
    """The pixels come first, so that an entry's offset is theirs too."""
    fields = [("pixels", "u1", (side, side, 3)), ("number", "<i4"), ("box", "<f8", (4,))]
    entries = np.zeros(len(found), [*fields, ("has_face", "?")])
    for index, (face, number, box) in enumerate(found):
        entries[index] = (np.asarray(face), number, box, True) if face else (0, number, 0, False)
    return entries
