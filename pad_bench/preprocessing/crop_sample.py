"""From a sample to its face crops. Nothing here is stored."""

from collections.abc import Mapping
from typing import NamedTuple

from PIL import Image

from pad_bench.api import Box, Sample
from pad_bench.media.frames import sample_frames
from pad_bench.preprocessing.faces import find_faces, square_around
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.tracking import follow

MAX_FACES = 6
"""In one frame, the candidates for the presented face."""

Boxes = Mapping[int, Box | None]
"""Where the face is in each sampled frame, by the frame's number."""


class Cropped(NamedTuple):
    """One sampled frame. If it shows no face, it has only its number."""

    number: int
    box: Box | None = None
    side: int = 0
    """The side of the square around the face, in the frame's own pixels."""
    image: Image.Image | None = None
    """The crop as the cache stores it."""


def crop_sample(
    sample: Sample, preprocessing: Preprocessing, known_boxes: Boxes | None = None
) -> list[Cropped]:
    """Crop each sampled frame. With the boxes of an earlier call, MTCNN need not run again."""

    def cut(number: int, image: Image.Image, box: Box | None) -> Cropped:
        square = face_square(sample, image, box, preprocessing.crop.scale)
        if square is None:
            return Cropped(number)
        return Cropped(number, box, min(square.size), preprocessing.to_stored(square))

    frames = sample_frames(sample.path, preprocessing.frames)
    if sample.face != "detect":
        return [cut(number, image, _given(sample, image)) for number, image in frames]
    if known_boxes is not None:
        return [cut(number, image, known_boxes.get(number)) for number, image in frames]

    # Each candidate is cropped at once, so that no whole frame has to be kept.
    seen, candidates = [], {}
    for number, image in frames:
        faces = find_faces(image)[:MAX_FACES]
        seen.append((image.size, faces))
        candidates[number] = [cut(number, image, face.box) for face in faces]
    return [
        Cropped(number) if choice is None else candidates[number][choice]
        for number, choice in zip(candidates, follow(seen), strict=True)
    ]


def face_square(
    sample: Sample, image: Image.Image, box: Box | None, scale: float
) -> Image.Image | None:
    if sample.face == "whole":
        return image
    return square_around(image, box, scale) if box else None


def _given(sample: Sample, image: Image.Image) -> Box:
    if not isinstance(sample.face, Box):
        return Box(0, 0, *image.size)
    width, height = sample.face_frame or image.size
    across, down = image.width / width, image.height / height
    x, y, box_width, box_height = sample.face
    return Box(x * across, y * down, box_width * across, box_height * down)
