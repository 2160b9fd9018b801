"""Resizes the region around a face to a detector's size, with the filter that it asks for."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Crop

LINEAR_UNIT = 2048
"""The integer that stands for a weight of 1 in linear resizing."""


class _Neighbours(NamedTuple):
    """For each new pixel along one axis, the two old pixels on either side of its centre."""

    before: NDArray[np.intp]
    after: NDArray[np.intp]
    after_weight: NDArray[np.intp]
    """The weight of the second one, out of `LINEAR_UNIT`."""


def resize(image: Image.Image, crop: Crop) -> Image.Image:
    """Resize an image to `crop.size` square, with the filter that `crop.shrink` names."""
    size = (crop.size, crop.size)
    if crop.shrink == "linear":
        return _resize_linearly(image, crop.size)
    if crop.shrink == "linear-antialiased":
        return image.resize(size, Image.Resampling.BILINEAR)
    if crop.shrink == "area" and min(image.size) > crop.size:
        return _shrink_by_area(image, crop.size)
    return image.resize(size, Image.Resampling.BICUBIC)


def _resize_linearly(image: Image.Image, size: int) -> Image.Image:
    """Interpolate between the four old pixels around each new one, however much the image shrinks.

    Pillow's bilinear filter cannot be used instead, because it widens to avoid aliasing. The
    integer arithmetic rounds as OpenCV does, since some models notice a difference of one level.
    """
    pixels = np.asarray(image)
    left, right, right_weight = _linear_neighbours(image.width, size)
    above, below, below_weight = _linear_neighbours(image.height, size)

    def weighted_rows(rows: NDArray[np.intp], weight: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return one of the two terms of each new pixel, in quarters of a level."""
        left_part = pixels[rows[:, None], left] * (LINEAR_UNIT - right_weight)[:, None]
        right_part = pixels[rows[:, None], right] * right_weight[:, None]
        return np.asarray(((left_part + right_part) // 16) * weight[:, None, None] // 2**16)

    quarters = weighted_rows(above, LINEAR_UNIT - below_weight) + weighted_rows(below, below_weight)
    return Image.fromarray(((quarters + 2) // 4).astype(np.uint8))


def _linear_neighbours(old_length: int, new_length: int) -> _Neighbours:
    exact_centres = (np.arange(new_length) + 0.5) * old_length / new_length - 0.5
    centres = exact_centres.astype(np.float32)
    before = np.floor(centres).astype(np.intp)
    after_weight = np.round(LINEAR_UNIT * (centres - before)).astype(np.intp)
    last = old_length - 1
    return _Neighbours(before.clip(0, last), (before + 1).clip(0, last), after_weight)


def _shrink_by_area(image: Image.Image, size: int) -> Image.Image:
    # Each pass averages the rows and then transposes, so two passes shrink both axes.
    pixels = np.asarray(image, np.float32)
    for _ in range(2):
        rows = _area_weights(len(pixels), size) @ pixels.reshape(len(pixels), -1)
        pixels = rows.reshape(size, -1, 3).swapaxes(0, 1)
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
