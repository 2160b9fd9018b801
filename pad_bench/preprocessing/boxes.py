"""Geometry of face boxes."""

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Box

Points = NDArray[np.float64]
"""The (x, y) of some points in pixels, with the shape (n, 2)."""
Region = tuple[int, int, int, int]
"""The left, top, right and bottom edge of a part of a frame, in pixels."""


def corners(box: Box) -> Points:
    """Return the top left and the bottom right corner of a box."""
    return np.array([[box.x, box.y], [box.x + box.width, box.y + box.height]], float)


def bounding_box(points: Points) -> Box:
    """Return the smallest box that holds the points."""
    lowest, highest = points.min(axis=0), points.max(axis=0)
    return Box(*lowest.tolist(), *(highest - lowest).tolist())


def turned_points(points: Points, image_size: tuple[int, int], quarter_turns: int) -> Points:
    """Return where points end up when their image is turned anticlockwise."""
    width, height = image_size
    for _ in range(quarter_turns % 4):
        points = np.column_stack([points[:, 1], width - points[:, 0]])
        width, height = height, width
    return points


def centred_square(box: Box, side: float) -> Region:
    """Return the square of this side that has the same centre as a box, in whole pixels."""
    left = round(box.x + (box.width - side) / 2)
    top = round(box.y + (box.height - side) / 2)
    return left, top, left + round(side), top + round(side)


def overlap(first: Box, second: Box) -> float:
    """Return the area that two boxes share, divided by the area of their union."""
    width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
    height = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
    shared = max(0, width) * max(0, height)
    return shared / (first.width * first.height + second.width * second.height - shared)


def holds_centre(box: Box, other: Box) -> bool:
    """Return whether the centre of the other box is inside a box."""
    x, y = other.x + other.width / 2, other.y + other.height / 2
    return box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height
