"""Decodes one sample, finds its face and crops it. Caching is left to `crop_cache.py`."""

from collections.abc import Mapping
from typing import NamedTuple

from PIL import Image

from pad_bench.api import Box, Sample
from pad_bench.media.frames import sample_frames
from pad_bench.preprocessing.faces import find_faces, square_around
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.tracking import track_presented_face

MAX_FACES = 6
"""At most this many faces in a frame are considered as the one that is being presented."""

Boxes = Mapping[int, Box | None]
"""The face's box in each sampled frame, by the frame's number. None if a frame shows no face."""


class CroppedFrame(NamedTuple):
    """One sampled frame with its crop. For a frame without a face, only `number` is set."""

    number: int
    box: Box | None = None
    side: int = 0
    """The side of the square around the face, in the frame's own pixels."""
    image: Image.Image | None = None
    """The crop as the cache stores it."""


def crop_sample(
    sample: Sample, preprocessing: Preprocessing, known_boxes: Boxes | None = None
) -> list[CroppedFrame]:
    """Take frames from a sample and crop the face in each.

    Pass the boxes from an earlier call as `known_boxes` to skip face detection.
    """

    def crop(number: int, image: Image.Image, box: Box | None) -> CroppedFrame:
        square = face_square(sample, image, box, preprocessing.crop.scale)
        if square is None:
            return CroppedFrame(number)
        return CroppedFrame(number, box, min(square.size), preprocessing.to_stored(square))

    frames = sample_frames(sample.path, preprocessing.frames)
    if sample.face != "detect":
        return [crop(number, image, _given_box(sample, image)) for number, image in frames]
    if known_boxes is not None:
        return [crop(number, image, known_boxes.get(number)) for number, image in frames]

    # Which face is the right one is known only after the last frame. Every candidate is cropped
    # straight away, so that no whole frame has to stay in memory until then.
    detections = []
    candidates = {}
    for number, image in frames:
        faces = find_faces(image)[:MAX_FACES]
        detections.append((image.size, faces))
        candidates[number] = [crop(number, image, face.box) for face in faces]
    face_indices = track_presented_face(detections)
    return [
        CroppedFrame(number) if face_index is None else candidates[number][face_index]
        for number, face_index in zip(candidates, face_indices, strict=True)
    ]


def face_square(
    sample: Sample, image: Image.Image, box: Box | None, scale: float
) -> Image.Image | None:
    """Return the square around the face in a frame, not yet resized, or None if there is no face.

    For a sample that is already a face crop, this is the whole frame, which may not be square.
    """
    if sample.face == "whole":
        return image
    return square_around(image, box, scale) if box else None


def _given_box(sample: Sample, image: Image.Image) -> Box:
    """Return the face box that the dataset gives, scaled to this image's resolution.

    For a sample that is already a face crop, the box is the whole image.
    """
    if not isinstance(sample.face, Box):
        return Box(0, 0, *image.size)
    annotated_width, annotated_height = sample.face_frame or image.size
    x_scale = image.width / annotated_width
    y_scale = image.height / annotated_height
    box = sample.face
    return Box(box.x * x_scale, box.y * y_scale, box.width * x_scale, box.height * y_scale)
