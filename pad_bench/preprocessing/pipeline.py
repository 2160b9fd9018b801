"""The input pipeline: the one way from samples to the pixels that a detector sees.

Jobs, `score`, `explain`, the audits and `plugin check` all get their `FaceFrames` here, and pass
them to the scoring loop in `inference/scoring.py`. If a model takes pairs, the live photos pass
through a second pipeline inside the first, in which nothing equalises or alters them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import numpy as np
from PIL import Image

from pad_bench.api import Box, Pixels, Sample
from pad_bench.api.samples import Attempt, document_id, live_photos_of
from pad_bench.garbage import collection_paused
from pad_bench.media.frames import checked_frames, sample_frames
from pad_bench.media.images import UnreadableFile
from pad_bench.parallel import thread_count
from pad_bench.preprocessing.crop_cache import CropCache, FrameList
from pad_bench.preprocessing.crop_sample import CroppedFrame, FaceLocations, crop_frames
from pad_bench.preprocessing.face_frames import FaceCrop, FaceFrames
from pad_bench.preprocessing.face_region import region_around
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.unreadable import with_unreadable_live_photos

MAX_BYTES_IN_MEMORY = 300_000_000
"""Crops that bypass the cache are made in chunks of about this size."""

Alter = Callable[[Sample, Image.Image, Box], Iterator[tuple[str, Image.Image | None]]]
"""A function that alters a frame, given its face box. It yields each copy's name and region."""
SampleProgress = Callable[[int, int], None]
"""A function that takes the number of samples that are done, and the number of all samples."""
Cropped = TypeVar("Cropped")


class InputPipeline:
    """Turns samples into the `FaceFrames` of one model."""

    def __init__(
        self,
        preprocessing: Preprocessing,
        digests: Mapping[str, str] | None = None,
        frame_lists: Mapping[str, FrameList] | None = None,
    ) -> None:
        """`digests` has the digest of each sample's bytes, by id. Only `new_frames` needs none.

        `frame_lists` spares a job from opening each sample's entry just to list its frames.
        """
        self._frame_lists = frame_lists or {}
        self.preprocessing = preprocessing
        self.cache = CropCache(preprocessing, digests or {})
        self.unreadable: dict[str, str] = {}
        """The reason for each sample that has turned out to be unreadable, by id."""

        self.live: InputPipeline | None = None
        """The pipeline of the live photos, if the model takes pairs."""
        if preprocessing.takes_pairs:
            self.live = InputPipeline(preprocessing.for_live_photos, digests, frame_lists)

    def prepare(self, samples: Sequence[Sample]) -> list[Sample]:
        """Crop the samples that are not in the cache yet, and return those that can be read."""
        self.unreadable |= self.cache.prepare(samples)
        if self.live:
            self.live.prepare(live_photos_of(samples))
            self.unreadable |= with_unreadable_live_photos(samples, self.live.unreadable)
        return [sample for sample in samples if sample.id not in self.unreadable]

    def frame_list(self, sample: Sample) -> FrameList:
        """Return a prepared sample's frames. In a pair, both images must show a face."""
        frames = self._frame_lists.get(sample.id) or self.cache.frame_list(sample)
        if self.live and not self.live.has_face(_live_photo(sample)):
            return tuple((number, False) for number, _ in frames)
        return frames

    def has_face(self, sample: Sample) -> bool:
        return any(has_face for _, has_face in self.frame_list(sample))

    def input_id(self, sample: Sample) -> str:
        """Name what the model sees. Without their live photos, a document's attempts are alike."""
        return sample.id if self.live else document_id(sample)

    def distinct(self, samples: Sequence[Sample]) -> list[Sample]:
        """Return one sample for each `input_id`."""
        return list({self.input_id(sample): sample for sample in samples}.values())

    def cached_frames(self, samples: Sequence[Sample]) -> FaceFrames:
        """Return the frames of prepared samples. Each is read from the cache when it is needed."""
        with collection_paused():
            crops = map(self._cached_crops, samples)
            return FaceFrames(samples, crops, self.preprocessing.crop.size, are_on_disk=True)

    def new_frames(
        self,
        samples: Sequence[Sample],
        known_faces: dict[str, FaceLocations],
        progress: SampleProgress,
    ) -> Iterator[FaceFrames]:
        """Crop files that belong to no dataset, chunk by chunk. Nothing is written to the cache.

        This adds the faces that it finds to `known_faces`, so that the next model can reuse them.
        """
        crop = partial(self._new_crops, known_faces)
        for chunk, crops in self._crop_in_chunks(samples, crop, 1, progress):
            yield self._frames(chunk, crops)

    def altered_frames(
        self, samples: Sequence[Sample], alter: Alter, copies: int, progress: SampleProgress
    ) -> Iterator[tuple[list[str], FaceFrames]]:
        """Crop `copies` altered copies of each prepared sample, chunk by chunk.

        In each chunk, a sample occurs once for each copy. The list gives the name of each one.
        """
        crop = partial(self._altered_crops, alter)
        for chunk, copies_of_each in self._crop_in_chunks(samples, crop, copies, progress):
            names, originals, crops = [], [], []
            for sample, sample_copies in zip(chunk, copies_of_each, strict=True):
                for name, copy_crops in sample_copies.items():
                    names.append(name)
                    originals.append(sample)
                    crops.append(copy_crops)
            yield names, self._frames(originals, crops)

    def crop_image(self, image: Image.Image, box: Box) -> Pixels:
        """Crop the face in an image that has no file, such as a drawn one."""
        region = region_around(image, box, self.preprocessing.crop)
        if region is None:
            raise ValueError(f"the centre of {box} is outside the image")
        return self.preprocessing.apply(region)

    def frames_of_crops(
        self, samples: Sequence[Sample], crops: Pixels, live_crops: Pixels | None = None
    ) -> FaceFrames:
        """Return the frames of samples whose one crop each is already in memory."""
        frames = [FaceCrop.in_memory(0, crop) for crop in crops]
        if live_crops is not None:
            pairs = zip(frames, live_crops, strict=True)
            frames = [frame.meeting([FaceCrop.in_memory(0, live)]) for frame, live in pairs]
        return self._frames(samples, [[frame] for frame in frames])

    def frames_of_cropped(
        self,
        samples: Sequence[Sample],
        cropped: Sequence[Sequence[CroppedFrame]],
        live_cropped: Sequence[Sequence[CroppedFrame]],
    ) -> FaceFrames:
        """Return the frames of samples without a file, from what `crop_frames` made of each.

        `live_cropped` has the same for their live photos, and is ignored unless those are taken.
        """
        crops = [self._in_memory(frames) for frames in cropped]
        if self.live:
            live_crops = map(self.live._in_memory, live_cropped)
            crops = list(map(_meeting, crops, live_crops))
        return self._frames(samples, crops)

    def _frames(self, samples: Sequence[Sample], crops: list[list[FaceCrop]]) -> FaceFrames:
        return FaceFrames(samples, crops, self.preprocessing.crop.size)

    def _cached_crops(self, sample: Sample) -> list[FaceCrop]:
        crops = []
        for position, (number, has_face) in enumerate(self.frame_list(sample)):
            load = partial(self.cache.read_into, sample, position) if has_face else None
            crops.append(FaceCrop(number, load))
        return self._with_cached_live_photo(sample, crops)

    def _with_cached_live_photo(self, sample: Sample, crops: list[FaceCrop]) -> list[FaceCrop]:
        if not self.live:
            return crops
        return _meeting(crops, self.live._cached_crops(_live_photo(sample)))

    def _new_crops(self, known_faces: dict[str, FaceLocations], sample: Sample) -> list[FaceCrop]:
        crops = self._new_crops_of_file(known_faces, sample)
        if not self.live:
            return crops
        live_crops = self.live._new_crops(known_faces, _live_photo(sample))
        self.unreadable |= with_unreadable_live_photos([sample], self.live.unreadable)
        return _meeting(crops, live_crops)

    def _new_crops_of_file(
        self, known_faces: dict[str, FaceLocations], sample: Sample
    ) -> list[FaceCrop]:
        read = sample_frames if sample.id in known_faces else checked_frames
        try:
            decoded = read(sample.path, self.preprocessing.frames)
            frames = crop_frames(sample, decoded, self.preprocessing, known_faces.get(sample.id))
        except UnreadableFile as error:
            self.unreadable[sample.id] = str(error)
            return []
        known_faces[sample.id] = {frame.number: frame.location for frame in frames}
        return self._in_memory(frames)

    def _in_memory(self, frames: Sequence[CroppedFrame]) -> list[FaceCrop]:
        crops = []
        for frame in frames:
            if frame.image:
                pixels = self.preprocessing.from_stored(np.asarray(frame.image))
                crops.append(FaceCrop.in_memory(frame.number, pixels))
        return crops

    def _altered_crops(self, alter: Alter, sample: Sample) -> dict[str, list[FaceCrop]]:
        """Decode a sample once, and crop each of its copies. The face keeps the box that it had."""
        copies: dict[str, list[FaceCrop]] = {}
        for number, image, box in self.cache.upright_frames(sample):
            for name, region in alter(sample, image, box):
                if region:
                    crop = FaceCrop.in_memory(number, self.preprocessing.apply(region))
                    copies.setdefault(name, []).append(crop)
        return {name: self._with_cached_live_photo(sample, copies[name]) for name in copies}

    def _crop_in_chunks(
        self,
        samples: Sequence[Sample],
        crop: Callable[[Sample], Cropped],
        copies: int,
        progress: SampleProgress,
    ) -> Iterator[tuple[Sequence[Sample], list[Cropped]]]:
        bytes_per_sample = copies * self.preprocessing.frames * self.preprocessing.crop.size**2 * 3
        chunk_size = max(1, MAX_BYTES_IN_MEMORY // bytes_per_sample)
        with ThreadPool(thread_count()) as pool:
            for start in range(0, len(samples), chunk_size):
                progress(start, len(samples))
                chunk = samples[start : start + chunk_size]
                yield chunk, pool.map(crop, chunk)
        progress(len(samples), len(samples))


def _live_photo(sample: Sample) -> Sample:
    assert isinstance(sample, Attempt), "a model that takes pairs is given attempts only"
    return sample.live_photo


def _meeting(crops: Sequence[FaceCrop], live_crops: Sequence[FaceCrop]) -> list[FaceCrop]:
    return [crop.meeting(live_crops) for crop in crops]
