"""Resizes the region around a face to a detector's size, with the filter that it asks for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from pad_bench.api import Crop


def resize(image: Image.Image, crop: Crop) -> Image.Image:
    """Resize an image to `crop.size` square, with the filter that `crop.shrink` names."""
    size = (crop.size, crop.size)
    if crop.shrink == "linear":
        return _resample(image, crop.size, _linear_weights)
    if crop.shrink == "linear-antialiased":
        return image.resize(size, Image.Resampling.BILINEAR)
    if crop.shrink == "area" and min(image.size) > crop.size:
        return _resample(image, crop.size, _area_weights)
    return image.resize(size, Image.Resampling.BICUBIC)


def _resample(image: Image.Image, size: int, weights: Callable[[int, int], Any]) -> Image.Image:
    """Resize an image with a function that gives the matrix from old pixels to new on one axis."""
    # Each pass resizes the rows and then transposes, so two passes resize both axes.
    pixels = np.asarray(image, np.float32)
    for _ in range(2):
        rows = weights(len(pixels), size) @ pixels.reshape(len(pixels), -1)
        pixels = rows.reshape(size, -1, 3).swapaxes(0, 1)
    return Image.fromarray(pixels.round().astype(np.uint8))


def _linear_weights(old_length: int, new_length: int) -> Any:
    """Return the sparse (new_length, old_length) matrix of linear interpolation along one axis.

    Each new pixel mixes the two old pixels on either side of its centre, however much the image
    shrinks. Pillow's bilinear filter cannot be used instead, because it widens to avoid aliasing.
    """
    from scipy.sparse import csr_array  # imported late, because most workers resize nothing

    new_pixels = np.arange(new_length)
    centres = ((new_pixels + 0.5) * old_length / new_length - 0.5).clip(0, old_length - 1)
    before = centres.astype(int)
    after = np.minimum(before + 1, old_length - 1)
    share_after = centres - before
    shares = np.concatenate([1 - share_after, share_after]).astype(np.float32)
    positions = (np.tile(new_pixels, 2), np.concatenate([before, after]))
    return csr_array((shares, positions), shape=(new_length, old_length))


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
