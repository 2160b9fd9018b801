"""Caches each sample's face crops losslessly, keyed by the file's content and the crop settings."""

import json
import struct
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pad_bench.api import Box, Crop, Pixels, Sample, UserError
from pad_bench.cache.entries import CacheMiss, read_block, read_block_into, write_entry
from pad_bench.cache.folders import entry_file, entry_file_name, existing_keys, require_free_space
from pad_bench.media.digests import content_digests
from pad_bench.media.frames import sample_frames
from pad_bench.media.images import UnreadableFile, has_image_suffix
from pad_bench.parallel import map_reads, map_threads
from pad_bench.preprocessing.crop_sample import FaceLocations, crop_sample
from pad_bench.preprocessing.face_region import FaceLocation, turn_upright
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.storage import cache_folder, digest, text_digest

VERSION = 3
"""A part of every cache key, which makes older entries obsolete when it is raised.

Raise it after any change to decoding, face detection or cropping that alters the pixels.
"""
_PART, _SUFFIX = "crops", ".crops"
_BOX = struct.Struct("4d")
_INDEX_BLOCK = 0
_FIRST_CROP_BLOCK = 1
_OVERHEAD_BYTES_PER_ENTRY = 4096
"""An allowance for the disk space that an entry takes beyond its pixels."""
_recreating = threading.Lock()
"""Lost entries are made one at a time, as each may hold a whole video's frames in memory."""

FrameList = tuple[tuple[int, bool], ...]
"""The number of each sampled frame of a sample, and whether it shows a face."""


class FrameInfo(NamedTuple):
    """The description of one sampled frame in an entry's index."""

    number: int
    location: FaceLocation | None
    """Where the face is, or None if the frame shows no face."""
    side: int
    """The shorter side of the region around the face, in the frame's own pixels."""

    @property
    def box(self) -> Box | None:
        """The face's box in the frame as it was decoded, before any turn."""
        return self.location.box if self.location else None


class CropCache:
    """The cached crops for one `Preprocessing`. A missing or damaged entry is created again.

    Each sample has one entry. The entry's first block is its index, a list of `FrameInfo`. Each
    further block is the crop of one frame.
    """

    def __init__(self, preprocessing: Preprocessing, digests: Mapping[str, str]) -> None:
        """`digests` has the digest of each sample's bytes, by id."""
        self.preprocessing = preprocessing
        self._digests = digests
        self._settings_key = _settings_key(preprocessing)
        self._folder = str(cache_folder() / _PART)
        self._indexes: dict[str, bytes] = {}
        """The index of each entry that `prepare` has seen, by its key. Nothing reads it twice."""

    def prepare(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Crop the samples that are not cached yet. Return the reason for each unreadable one.

        The reasons are keyed by sample id. The methods that read crops need readable samples.
        """

        def read_index(key: str) -> None:
            with suppress(CacheMiss):
                self._indexes[key] = read_block(_entry_file(key), _INDEX_BLOCK)

        def create(key: str) -> str | None:
            try:
                self._indexes[key] = self._create_entry(sample_by_key[key])[_INDEX_BLOCK]
            except UnreadableFile as error:
                return str(error)
            return None

        keys = list(map(self._entry_key, samples))
        sample_by_key = dict(zip(keys, samples, strict=True))  # copies of a file share an entry
        unseen = sample_by_key.keys() - self._indexes.keys()
        map_reads(read_index, list(existing_keys(_PART, unseen, _SUFFIX)))
        uncached = [key for key in sample_by_key if key not in self._indexes]
        require_free_space(self._estimate_bytes([sample_by_key[key] for key in uncached]))

        title = "Cropping faces"
        if equalising := self.preprocessing.equalising:
            title = f"Equalising faces to {equalising.face} pixels"
        reasons = dict(zip(uncached, map_threads(title, create, uncached), strict=True))
        return {
            sample.id: reason
            for sample, key in zip(samples, keys, strict=True)
            if (reason := reasons.get(key))
        }

    def bytes_to_prepare(self, samples: Sequence[Sample]) -> int:
        """Estimate the disk space that `prepare` would need for these samples."""
        sample_by_key = {self._entry_key(sample): sample for sample in samples}
        for key in existing_keys(_PART, sample_by_key, _SUFFIX):
            del sample_by_key[key]
        return self._estimate_bytes(list(sample_by_key.values()))

    def index(self, sample: Sample) -> list[FrameInfo]:
        """Return the description of each frame that was taken from the sample."""
        frames = self._index_as_json(sample)
        return [FrameInfo(number, _location_from_json(face), side) for number, face, side in frames]

    def frame_list(self, sample: Sample) -> FrameList:
        return tuple((number, face is not None) for number, face, _ in self._index_as_json(sample))

    def has_face(self, sample: Sample) -> bool:
        """Return whether a face was found in at least one of the sample's frames."""
        return any(has_face for _, has_face in self.frame_list(sample))

    def read(self, sample: Sample, position: int) -> Pixels:
        """Return the crop of the frame at this position in the sample's index."""
        side = self.preprocessing.stored_side
        block = self._read_or_recreate(sample, _FIRST_CROP_BLOCK + position)
        stored = np.frombuffer(block, np.uint8).reshape(side, side, 3)
        return self.preprocessing.from_stored(stored)

    def read_into(self, sample: Sample, position: int, out: Pixels) -> None:
        """Like `read`, but fill a contiguous array, which is faster."""
        if self.preprocessing.stored_side == len(out):
            with suppress(CacheMiss):
                file = entry_file_name(self._folder, self._entry_key(sample), _SUFFIX)
                read_block_into(file, _FIRST_CROP_BLOCK + position, out.data.cast("B"))
                return
        out[...] = self.read(sample, position)

    def upright_frames(self, sample: Sample) -> Iterator[tuple[int, Image.Image, Box]]:
        """Decode a sample again, and yield each frame that shows a face, with the face upright.

        Each item has the frame's number, the whole image and the face's box in that image.
        """
        frames = sample_frames(sample.path, self.preprocessing.frames)
        for (number, image), frame in zip(frames, self.index(sample), strict=True):
            if frame.location:
                yield number, *turn_upright(image, frame.location)

    def entry_path(self, sample: Sample) -> Path:
        """Return the path of the sample's entry, which need not exist yet."""
        return _entry_file(self._entry_key(sample))

    def _entry_key(self, sample: Sample) -> str:
        face = sample.face if isinstance(sample.face, str) else _BOX.pack(*sample.face).hex()
        return text_digest(
            f"{self._settings_key} {self._digests[sample.id]} {self._frame_count(sample)} {face} "
            f"{sample.face_frame}"
        )

    def _index_as_json(self, sample: Sample) -> Any:
        known = self._indexes.get(self._entry_key(sample))
        return json.loads(known or self._read_or_recreate(sample, _INDEX_BLOCK))

    def _frames_key(self, sample: Sample) -> list[object]:
        """Return the part of a key that identifies the sampled frames, however they are cropped."""
        return [VERSION, self._digests[sample.id], self._frame_count(sample)]

    def _frame_count(self, sample: Sample) -> int:
        return 1 if has_image_suffix(sample.path) else self.preprocessing.frames

    def _estimate_bytes(self, samples: Sequence[Sample]) -> int:
        frame_count = sum(map(self._frame_count, samples))
        bytes_per_crop = self.preprocessing.stored_side**2 * 3
        return frame_count * bytes_per_crop + len(samples) * _OVERHEAD_BYTES_PER_ENTRY

    def _read_or_recreate(self, sample: Sample, position: int) -> bytes:
        """Return one block of the sample's entry, cropping the sample again if it was lost."""
        file = self.entry_path(sample)
        with suppress(CacheMiss):
            return read_block(file, position)
        with _recreating:
            with suppress(CacheMiss):  # another thread may have needed the same entry
                return read_block(file, position)
            if content_digests([sample], quietly=True)[sample.id] != self._digests[sample.id]:
                message = f"{sample.path} changed while it was in use. Run the command again."
                raise UserError(message)
            return self._create_entry(sample)[position]

    def _create_entry(self, sample: Sample) -> list[bytes]:
        """Crop the sample, store its entry, and return the entry's blocks.

        Detected faces are stored separately, so that other crop settings can reuse them.
        """
        needs_detection = sample.face == "detect"
        faces_file = entry_file("faces", digest(self._frames_key(sample)), ".boxes")
        known_faces = _read_faces(faces_file) if needs_detection else None
        frames = crop_sample(sample, self.preprocessing, known_faces)
        if needs_detection and known_faces is None:
            locations = {frame.number: frame.location for frame in frames}
            write_entry(faces_file, [json.dumps(locations).encode()])

        index = json.dumps([(frame.number, frame.location, frame.side) for frame in frames])
        crop_blocks = [frame.image.tobytes() if frame.image else b"" for frame in frames]
        blocks = [index.encode(), *crop_blocks]
        write_entry(self.entry_path(sample), blocks)
        return blocks


def _entry_file(key: str) -> Path:
    return entry_file(_PART, key, _SUFFIX)


def _settings_key(preprocessing: Preprocessing) -> str:
    """Return the part of an entry's key that all samples share."""
    crop, equalising = preprocessing.crop, preprocessing.equalising
    resizing = astuple(equalising) if equalising else (crop.size, crop.shrink)
    return digest([VERSION, float(crop.scale), resizing, *_other_crop_settings(crop)])


def _other_crop_settings(crop: Crop) -> list[object]:
    """Return the key's part for any field of `Crop` that `_settings_key` does not name itself.

    A field counts only if it differs from its default. So adding an optional field to `Crop`
    invalidates no entry, and a crop that uses the field never gets another crop's pixels.
    """
    # `enlarge` is not in the key because it only decides which `size` a job asks for.
    handled = ("size", "scale", "shrink", "enlarge")
    return [
        (field.name, repr(getattr(crop, field.name)))
        for field in fields(crop)
        if field.name not in handled and getattr(crop, field.name) != field.default
    ]


def _read_faces(file: Path) -> FaceLocations | None:
    """Return the cached face locations of a sample, or None if they are missing or damaged."""
    try:
        locations = json.loads(read_block(file))
    except CacheMiss:
        return None
    return {int(number): _location_from_json(location) for number, location in locations.items()}


def _location_from_json(location: tuple[list[float], int] | None) -> FaceLocation | None:
    if location is None:
        return None
    box, quarter_turns = location
    return FaceLocation(Box(*box), quarter_turns)
