"""The crop cache: each sample's face crops as one lossless file, keyed by content and recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Crop, Pixels, Sample
from pad_bench.console import note, some
from pad_bench.data.faces import crop_face, find_face, resize
from pad_bench.data.frames import sample_frames
from pad_bench.data.images import Unreadable
from pad_bench.data.parallel import map_threads
from pad_bench.storage import atomically, cache_folder, digest

VERSION = 1
"""Raise it with any change to decoding, face finding or cropping that alters the pixels."""
MOST_FILES_NAMED = 20


def prepare_crops(
    samples: Sequence[Sample], contents: Mapping[str, str], crop: Crop, frames: int
) -> dict[str, Path]:
    """Crop what is not cached yet. Returns each sample's file by id, less the unreadable ones."""
    files = {}
    for sample in samples:
        key = digest([VERSION, contents[sample.id], sample.face, astuple(crop), frames])
        files[sample.id] = cache_folder() / "crops" / key[:2] / f"{key}.npy"

    def prepare(sample: Sample) -> str | None:
        try:
            entries = _crop_sample(sample, crop, frames)
        except Unreadable as error:
            return f"Cannot read {sample.path}: {error}."
        with atomically(files[sample.id]) as partial:
            np.save(partial, entries)
        return None

    missing = [sample for sample in samples if not files[sample.id].exists()]
    faults = list(filter(None, map_threads("Cropping faces", prepare, missing)))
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

    def __init__(self, samples: Sequence[Sample], files: Mapping[str, Path], size: int) -> None:
        self._files = {index: files[s.id] for index, s in enumerate(samples) if s.id in files}
        self._size = size
        self.faceless: list[tuple[int, int]] = []
        """The sample and frame number of each frame that shows no face."""
        places = []
        for sample, file in self._files.items():
            entries = np.load(file, mmap_mode="r")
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
        images = np.empty((len(indices), self._size, self._size, 3), np.uint8)
        for image, index in zip(images, indices, strict=True):
            path = self._files[self.sample[index]]
            with path.open("rb") as file:
                file.seek(self._offset[index])
                if file.readinto(image.data) != image.nbytes:
                    raise OSError(f"The cached crop {path} is cut short. Delete it.")
        return images


def _crop_sample(sample: Sample, crop: Crop, frames: int) -> NDArray[np.void]:
    """One entry per sampled frame. The pixels come first, so an entry's offset is theirs too."""
    shape = (crop.size, crop.size, 3)
    entries = []
    for number, image in sample_frames(sample.path, frames):
        face = _crop_frame(image, sample, crop)
        entries.append((np.asarray(face) if face else np.zeros(shape), number, face is not None))
    return np.array(entries, [("pixels", "u1", shape), ("number", "<i4"), ("has_face", "?")])


def _crop_frame(image: Image.Image, sample: Sample, crop: Crop) -> Image.Image | None:
    if sample.face == "whole":
        return resize(image, crop)
    if sample.face == "detect":
        face = find_face(image)
        return crop_face(image, face.box, crop) if face else None
    return crop_face(image, sample.face, crop)
