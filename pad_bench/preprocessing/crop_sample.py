"""Decodes one sample, finds its face and crops it. Caching is left to `crop_cache.py`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from PIL import Image

from pad_bench.api import Box, Crop, Sample
from pad_bench.media.frames import Frame, sample_frames
from pad_bench.media.images import STORED_SIZE
from pad_bench.preprocessing.face_region import FaceLocation, region_around, turn_upright
from pad_bench.preprocessing.faces import find_faces
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.tracking import track_presented_face

FaceLocations = Mapping[int, FaceLocation | None]
"""Where the face is in each sampled frame, by the frame's number. None if a frame shows no face."""


class CroppedFrame(NamedTuple):
    """One sampled frame with its crop. For a frame without a face, only `number` is set."""

    number: int
    location: FaceLocation | None = None
    side: int = 0
    """The shorter side of the region around the face, in the frame's own pixels."""
    image: Image.Image | None = None
    """The crop as the cache stores it."""


def crop_sample(
    sample: Sample, preprocessing: Preprocessing, known_faces: FaceLocations | None = None
) -> list[CroppedFrame]:
    """Take frames from a sample's file, and pass them to `crop_frames`."""
    frames = sample_frames(sample.path, preprocessing.frames)
    return crop_frames(sample, frames, preprocessing, known_faces)


def crop_frames(
    sample: Sample,
    frames: Iterable[Frame],
    preprocessing: Preprocessing,
    known_faces: FaceLocations | None = None,
) -> list[CroppedFrame]:
    """Crop the face in each of a sample's decoded frames.

    Pass the locations from an earlier call as `known_faces` to skip face detection.
    """

    def crop(number: int, image: Image.Image, location: FaceLocation | None) -> CroppedFrame:
        if location is None:
            return CroppedFrame(number)
        region = face_region(sample, *turn_upright(image, location), preprocessing.crop)
        if region is None:
            return CroppedFrame(number)
        return CroppedFrame(number, location, min(region.size), preprocessing.to_stored(region))

    if sample.face != "detect":
        return [
            crop(number, image, FaceLocation(_given_box(sample, image))) for number, image in frames
        ]
    if known_faces is not None:
        return [crop(number, image, known_faces.get(number)) for number, image in frames]

    # Which face is the right one is known only after the last frame. Every candidate is cropped
    # straight away, so that no whole frame has to stay in memory until then.
    detections = []
    candidates = {}
    for number, image in frames:
        faces = find_faces(image)
        detections.append((image.size, faces))
        locations = [FaceLocation(face.box, face.quarter_turns) for face in faces]
        candidates[number] = [crop(number, image, location) for location in locations]
    face_indices = track_presented_face(detections)
    return [
        CroppedFrame(number) if face_index is None else candidates[number][face_index]
        for number, face_index in zip(candidates, face_indices, strict=True)
    ]


def face_region(sample: Sample, image: Image.Image, box: Box, crop: Crop) -> Image.Image | None:
    """Return the region around the face in an upright frame, not yet resized.

    For a sample that is already a face crop, this is the whole frame. It is None if the box is
    outside the frame.
    """
    if sample.face == "whole":
        return image
    return region_around(image, box, crop)


def _given_box(sample: Sample, image: Image.Image) -> Box:
    """Return the face box that the dataset gives, scaled to this image's resolution.

    For a sample that is already a face crop, the box is the whole image.
    """
    if not isinstance(sample.face, Box):
        return Box(0, 0, *image.size)
    stored_size = image.info.get(STORED_SIZE, image.size)
    annotated_width, annotated_height = sample.face_frame or stored_size
    x_scale = image.width / annotated_width
    y_scale = image.height / annotated_height
    box = sample.face
    return Box(box.x * x_scale, box.y * y_scale, box.width * x_scale, box.height * y_scale)
