"""Runs the MTCNN face detector on an image that is ready for it."""

import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Box
from pad_bench.parallel import core_count
from pad_bench.preprocessing.boxes import centred_square

PATCH_SIDE = 48
"""The side in pixels of the patches that MTCNN's last network judges."""

_loading_lock = threading.Lock()


class Face(NamedTuple):
    """A detected face. Positions are in pixels of the image that it was found in."""

    box: Box
    landmarks: NDArray[np.float64]
    """The (x, y) of the eyes, the nose tip and the corners of the mouth, with the shape (5, 2).

    Within each pair, the point that is on the left of the upright face comes first.
    """
    confidence: float
    quarter_turns: int = 0
    """How many anticlockwise quarter turns of the image make this face upright, from 0 to 3."""


def detect(image: Image.Image, min_face_side: int) -> list[Face]:
    """Return the faces of at least `min_face_side` pixels that MTCNN detects, largest first."""
    if min(image.size) <= min_face_side:
        return []
    boxes, confidences, landmarks = _network(min_face_side).detect(image, landmarks=True)
    if boxes is None:
        return []
    faces = []
    for corners, confidence, points in zip(boxes, confidences, landmarks, strict=True):
        left, top, right, bottom = map(float, corners)
        box = Box(left, top, right - left, bottom - top)
        faces.append(Face(box, points.astype(float), float(confidence)))
    return faces


def have_faces(images: list[Image.Image], min_face_side: int) -> list[bool]:
    """Return whether MTCNN detects a face in each of some images of one size."""
    if min(images[0].size) <= min_face_side:
        return [False] * len(images)
    boxes_by_image, _ = _network(min_face_side).detect(images)
    return [boxes is not None for boxes in boxes_by_image]


def log_odds_by_turn(image: Image.Image, box: Box) -> list[float]:
    """Return the log odds that a box holds a face, after 0 to 3 anticlockwise quarter turns.

    This is a cheap hint at which way is up, because only MTCNN's last network runs.
    """
    import torch

    square = image.crop(centred_square(box, max(box.width, box.height)))
    patch = np.asarray(square.resize((PATCH_SIDE, PATCH_SIDE), Image.Resampling.BOX), np.float32)
    turned = np.stack([np.rot90(patch, turns) for turns in range(4)])
    batch = (torch.from_numpy(turned).permute(0, 3, 1, 2) - 127.5) / 128
    with torch.no_grad():
        _, _, probabilities = _network(PATCH_SIDE).onet(batch)
    log_no_face, log_face = probabilities.log().T
    log_odds: list[float] = (log_face - log_no_face).tolist()
    return log_odds


def _network(min_face_side: int) -> Any:
    with _loading_lock:
        return _load_network(min_face_side)


@cache
def _load_network(min_face_side: int) -> Any:
    """Load MTCNN on the CPU, whatever the run's device is, so that all runs get the same crops."""
    # Imported late, because it loads torch, which samples with a given face box do not need.
    import torch
    from facenet_pytorch import MTCNN

    torch.set_num_threads(min(torch.get_num_threads(), core_count()))
    return MTCNN(min_face_size=min_face_side, select_largest=True)
