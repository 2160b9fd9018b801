"""Finds faces with the MTCNN face detector, cuts out the square around one, and resizes it."""

import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Box, Crop


class DetectionScale(NamedTuple):
    """The resolution of one attempt to detect faces."""

    max_image_side: int
    """A larger image is shrunk until its longer side has this many pixels."""
    min_face_side: int
    """The side of the smallest face to look for, in pixels of the shrunk image."""


DETECTION_SCALES = (DetectionScale(480, 48), DetectionScale(1280, 24))
"""The attempts, in order. Most faces fill the frame, so the slow second one is seldom needed."""
MIN_CONFIDENCE = 0.9
"""The confidence from which a detected face counts as certain."""

_mtcnn_loading_lock = threading.Lock()


class Face(NamedTuple):
    """A detected face. Positions are in pixels of the original image."""

    box: Box
    landmarks: NDArray[np.float64]
    """The (x, y) of the eyes, the nose tip and the corners of the mouth, with the shape (5, 2).

    Within each pair, the point that is on the left of the image comes first.
    """
    confidence: float


def find_face(image: Image.Image) -> Face | None:
    """Return the first face that `find_faces` gives, or None if there is none."""
    faces = find_faces(image)
    return faces[0] if faces else None


def find_faces(image: Image.Image) -> list[Face]:
    """Return the faces in an image: first the certain ones by size, then the others by confidence.

    Both are in descending order. The faces come from the first detection scale that finds a
    certain face, or failing that, from the scale whose best face has the highest confidence.
    """
    best_faces: list[Face] = []
    for scale in DETECTION_SCALES:
        faces = _detect_at_scale(image, scale)
        if not faces:
            continue
        if faces[0].confidence >= MIN_CONFIDENCE:
            return faces
        if not best_faces or faces[0].confidence > best_faces[0].confidence:
            best_faces = faces
    return best_faces


def _detect_at_scale(image: Image.Image, scale: DetectionScale) -> list[Face]:
    shrink_factor = max(1.0, max(image.size) / scale.max_image_side)
    width = round(image.width / shrink_factor)
    height = round(image.height / shrink_factor)
    if min(width, height) <= scale.min_face_side:
        return []
    with _mtcnn_loading_lock:
        mtcnn = _load_mtcnn(scale.min_face_side)
    shrunk = image.resize((width, height), Image.Resampling.BILINEAR)
    boxes, confidences, landmarks = mtcnn.detect(shrunk, landmarks=True)
    if boxes is None:
        return []

    faces = []
    for corners, confidence, points in zip(boxes, confidences, landmarks, strict=True):
        left, top, right, bottom = (float(edge) * shrink_factor for edge in corners)
        box = Box(left, top, right - left, bottom - top)
        faces.append(Face(box, points.astype(float) * shrink_factor, float(confidence)))
    # MTCNN lists the largest face first. All certain faces tie in this sort, so they stay that way.
    faces.sort(key=lambda face: -min(face.confidence, MIN_CONFIDENCE))
    return faces


def square_around(image: Image.Image, box: Box, scale: float) -> Image.Image | None:
    """Cut out the square around a box, or return None if the box's centre is outside the image.

    The square's side is `scale` times the longer side of the box. A square that would extend past
    the image is shifted, and shrunk if necessary. It is never padded, because padding would add
    edges that a detector could learn.
    """
    centre_x = box.x + box.width / 2
    centre_y = box.y + box.height / 2
    if not (0 <= centre_x <= image.width and 0 <= centre_y <= image.height):
        return None
    wanted_side = round(max(box.width, box.height) * scale)
    side = max(1, min(wanted_side, image.width, image.height))
    left = min(max(round(centre_x - side / 2), 0), image.width - side)
    top = min(max(round(centre_y - side / 2), 0), image.height - side)
    return image.crop((left, top, left + side, top + side))


def resize(image: Image.Image, crop: Crop) -> Image.Image:
    """Resize an image to `crop.size` square. `crop.shrink` sets the method for a larger image."""
    if crop.shrink == "bicubic" or min(image.size) <= crop.size:
        return image.resize((crop.size, crop.size), Image.Resampling.BICUBIC)
    # Each pass averages the rows and then transposes, so two passes shrink both axes.
    pixels = np.asarray(image, np.float32)
    for _ in range(2):
        rows = _area_weights(len(pixels), crop.size) @ pixels.reshape(len(pixels), -1)
        pixels = rows.reshape(crop.size, -1, 3).swapaxes(0, 1)
    return Image.fromarray(pixels.round().astype(np.uint8))


def _area_weights(old_length: int, new_length: int) -> Any:
    """Return the sparse (new_length, old_length) matrix that shrinks one axis by area averaging.

    Entry (i, j) is the share of new pixel i that old pixel j covers. Pillow's box filter cannot be
    used instead, because it counts each old pixel either in full or not at all.
    """
    from scipy.sparse import csr_array  # imported late, because most workers resize nothing

    # On an axis that is old_length * new_length units long, the edges of both pixel grids are
    # integers. The piece between two neighbouring edges is in one old pixel and in one new pixel.
    old_edges = np.arange(old_length + 1) * new_length
    new_edges = np.arange(new_length + 1) * old_length
    edges = np.union1d(old_edges, new_edges)
    shares = (np.diff(edges) / old_length).astype(np.float32)
    new_pixels = edges[:-1] // old_length
    old_pixels = edges[:-1] // new_length
    return csr_array((shares, (new_pixels, old_pixels)))


@cache
def _load_mtcnn(min_face_side: int) -> Any:
    """Load MTCNN on the CPU, whatever the run's device is, so that all runs get the same crops."""
    # Imported late, because it loads torch, which samples with a given face box do not need.
    from facenet_pytorch import MTCNN

    return MTCNN(min_face_size=min_face_side, select_largest=True)
