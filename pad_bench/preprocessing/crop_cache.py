"""The crop cache: each sample's face crops as one lossless entry, keyed by content and recipe."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from pad_bench.api import Box, Crop, Pixels, Sample, UserError
from pad_bench.cache.entries import CacheMiss, read_block, write_entry
from pad_bench.cache.folders import entry_file, require_room
from pad_bench.media.digests import content_digests
from pad_bench.media.frames import sample_frames
from pad_bench.media.images import IMAGE_SUFFIXES, UnreadableFile
from pad_bench.parallel import map_threads
from pad_bench.preprocessing.crop_sample import Boxes, crop_sample
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.storage import digest

VERSION = 2
"""Raise it with any change to decoding, face finding or cropping that alters the pixels."""


class FrameInfo(NamedTuple):
    """What is known of a sampled frame. Its box is None if it shows no face."""

    number: int
    box: Box | None
    side: int
    """The side of the square around the face, in the frame's own pixels."""


class CropCache:
    """The crops of one preprocessing. An entry that is missing or damaged is made again.

    An entry's first block is its index. Each further block is the crop of one frame.
    """

    def __init__(self, preprocessing: Preprocessing, digests: Mapping[str, str]) -> None:
        """`digests` has the digest of each sample's bytes, by id."""
        self.preprocessing, self._contents = preprocessing, digests

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Crop what is not cached yet. Returns why each unreadable sample is so, by id.

        The other methods take readable samples only.
        """

        def prepare_one(sample: Sample) -> str | None:
            try:
                self._make(sample)
            except UnreadableFile as error:
                return str(error)
            return None

        missing = self._missing(samples)
        require_room(self._bytes_for(list(missing.values())))
        what = "Cropping faces"
        if equalising := self.preprocessing.equalising:
            what = f"Equalising faces to {equalising.face} pixels"
        outcomes = map_threads(what, prepare_one, list(missing.values()))
        causes = {file: cause for file, cause in zip(missing, outcomes, strict=True) if cause}
        if not causes:
            return {}
        return {s.id: causes[self.file(s)] for s in samples if self.file(s) in causes}

    def bytes_to_prepare(self, samples: Sequence[Sample]) -> int:
        return self._bytes_for(list(self._missing(samples).values()))

    def index(self, sample: Sample) -> list[FrameInfo]:
        frames = json.loads(self._block(sample, self.file(sample), 0))
        return [FrameInfo(number, box and Box(*box), side) for number, box, side in frames]

    def has_face(self, sample: Sample) -> bool:
        return any(frame.box for frame in self.index(sample))

    def read(self, sample: Sample, file: Path, position: int) -> Pixels:
        """The crop of the frame at this position in the sample's index. `file` is its entry."""
        side = self.preprocessing.stored_side
        stored = np.frombuffer(self._block(sample, file, 1 + position), np.uint8)
        return self.preprocessing.from_stored(stored.reshape(side, side, 3))

    def located_frames(self, sample: Sample) -> Iterator[tuple[int, Image.Image, Box | None]]:
        """A sample's frames, decoded again, each with its face's box."""
        frames = sample_frames(sample.path, self.preprocessing.frames)
        for (number, image), frame in zip(frames, self.index(sample), strict=True):
            yield number, image, frame.box

    def file(self, sample: Sample) -> Path:
        crop, equalising = self.preprocessing.crop, self.preprocessing.equalising
        resizing = astuple(equalising) if equalising else (crop.size, crop.shrink)
        key = [self._frames_key(sample), sample.face, sample.face_frame, crop.scale, resizing]
        return entry_file("crops", digest([*key, *_other_crop_settings(crop)]), ".crops")

    def _frames_key(self, sample: Sample) -> list[object]:
        return [VERSION, self._contents[sample.id], self._frame_count(sample)]

    def _frame_count(self, sample: Sample) -> int:
        return 1 if sample.path.suffix.lower() in IMAGE_SUFFIXES else self.preprocessing.frames

    def _missing(self, samples: Sequence[Sample]) -> dict[Path, Sample]:
        """One sample for each entry that is still to make. Copies of a file share their entry."""
        missing = {}
        for sample in samples:
            file = self.file(sample)
            try:
                read_block(file)
            except CacheMiss:
                missing[file] = sample
        return missing

    def _bytes_for(self, samples: Sequence[Sample]) -> int:
        frames = sum(map(self._frame_count, samples))
        return frames * self.preprocessing.stored_side**2 * 3 + len(samples) * 4096

    def _block(self, sample: Sample, file: Path, position: int) -> bytes:
        with suppress(CacheMiss):
            return read_block(file, position)
        if content_digests([sample], quietly=True)[sample.id] != self._contents[sample.id]:
            raise UserError(f"{sample.path} changed while it was in use. Run the command again.")
        return self._make(sample)[position]

    def _make(self, sample: Sample) -> list[bytes]:
        """Crop the sample and store its entry. The boxes are kept for all other crop sizes."""
        boxes_file = entry_file("faces", digest(self._frames_key(sample)), ".boxes")
        known_boxes = _read_boxes(boxes_file) if sample.face == "detect" else None
        frames = crop_sample(sample, self.preprocessing, known_boxes)
        if sample.face == "detect" and known_boxes is None:
            write_entry(boxes_file, [json.dumps({f.number: f.box for f in frames}).encode()])
        index = json.dumps([(frame.number, frame.box, frame.side) for frame in frames])
        blocks = [index.encode(), *(f.image.tobytes() if f.image else b"" for f in frames)]
        write_entry(self.file(sample), blocks)
        return blocks


def _other_crop_settings(crop: Crop) -> list[object]:
    """Return the key's part for any field of `Crop` that `CropCache.file` does not name itself.

    A field counts only if it differs from its default. So adding an optional field to `Crop`
    invalidates no entry, and a crop that uses the field never gets another crop's pixels.
    """
    # `enlarge` is not in the key because it only decides which `size` a job asks for.
    named = ("size", "scale", "shrink", "enlarge")
    return [
        (field.name, repr(getattr(crop, field.name)))
        for field in fields(crop)
        if field.name not in named and getattr(crop, field.name) != field.default
    ]


def _read_boxes(file: Path) -> Boxes | None:
    try:
        boxes = json.loads(read_block(file))
    except CacheMiss:
        return None
    return {int(number): box and Box(*box) for number, box in boxes.items()}
