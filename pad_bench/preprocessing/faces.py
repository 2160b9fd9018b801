"""Finds a face with MTCNN, and crops around it."""

import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Box, Crop

# The longer side at which to look, and the smallest face there. Most presentations fill the
# frame, so the slow second look is seldom needed.
DETECTION_SCALES = ((480, 48), (1280, 24))
MIN_CONFIDENCE = 0.9

_loading = threading.Lock()


class Face(NamedTuple):
    box: Box
    landmarks: NDArray[np.float64]
    """(5, 2), left before right as seen: the eyes, the nose tip, the corners of the mouth."""
    confidence: float


def find_face(image: Image.Image) -> Face | None:
    return next(iter(find_faces(image)), None)


def find_faces(image: Image.Image) -> list[Face]:
    """Those that MTCNN is confident of, largest first, and then those it doubts, least first."""
    best: list[Face] = []
    for side, smallest in DETECTION_SCALES:
        shrink = max(1.0, max(image.size) / side)
        width, height = (round(length / shrink) for length in image.size)
        if min(width, height) <= smallest:
            continue
        with _loading:
            detector = _mtcnn(smallest)
        small = image.resize((width, height), Image.Resampling.BILINEAR)
        boxes, confidences, landmarks = detector.detect(small, landmarks=True)
        if boxes is None:
            continue
        faces = []
        for corners, confidence, points in zip(boxes, confidences, landmarks, strict=True):
            left, top, right, bottom = (float(edge) * shrink for edge in corners)
            box = Box(left, top, right - left, bottom - top)
            faces.append(Face(box, points.astype(float) * shrink, float(confidence)))
        # They come largest first, and the sort is stable.
        faces.sort(key=lambda face: -min(face.confidence, MIN_CONFIDENCE))
        if faces[0].confidence >= MIN_CONFIDENCE:
            return faces
        if not best or faces[0].confidence > best[0].confidence:
            best = faces
    return best


def square_around(image: Image.Image, box: Box, scale: float) -> Image.Image | None:
    """The square around the box, or None if the box's centre is outside the image.

    A square that would leave the image is shifted, and shrunk if need be. Padding would add
    edges that a detector could learn.
    """
    x, y = box.x + box.width / 2, box.y + box.height / 2
    if not (0 <= x <= image.width and 0 <= y <= image.height):
        return None
    side = max(1, min(round(max(box.width, box.height) * scale), *image.size))
    left = min(max(round(x - side / 2), 0), image.width - side)
    top = min(max(round(y - side / 2), 0), image.height - side)
    return image.crop((left, top, left + side, top + side))


def resize(image: Image.Image, crop: Crop) -> Image.Image:
    if crop.shrink == "bicubic" or min(image.size) <= crop.size:
        return image.resize((crop.size, crop.size), Image.Resampling.BICUBIC)
    pixels = np.asarray(image, np.float32)
    for _ in range(2):
        rows = _coverage(len(pixels), crop.size) @ pixels.reshape(len(pixels), -1)
        pixels = rows.reshape(crop.size, -1, 3).swapaxes(0, 1)
    return Image.fromarray(pixels.round().astype(np.uint8))


def _coverage(old: int, new: int) -> Any:
    """How much of each new pixel each old one covers. Pillow's box filter takes whole ones only."""
    from scipy.sparse import csr_array  # most workers resize nothing

    edges = np.union1d(np.arange(old + 1) * new, np.arange(new + 1) * old)
    shares = (np.diff(edges) / old).astype(np.float32)
    return csr_array((shares, (edges[:-1] // old, edges[:-1] // new)))


@cache
def _mtcnn(smallest: int) -> Any:
    """On the CPU whatever the run's device, so that all detectors get the same crops."""
    from facenet_pytorch import MTCNN  # loads torch, which supplied boxes do not need

    return MTCNN(min_face_size=smallest, select_largest=True)
