"""The square canvas that all portraits are aligned to, and the functions that paint on it.

Positions on the canvas are measured in eye distances from the point between the eyes. `u` runs to
the right and `v` runs down, so the eyes are at u = -0.5 and u = 0.5, and at v = 0.

Throughout this package, a point in pixels is the complex number x + iy. A rotation and scaling is
then one multiplication, and a shift is one addition.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageFilter

from pad_bench.api import Pixels

Layer: TypeAlias = NDArray[np.float32]
"""An RGB image (CANVAS_SIZE, CANVAS_SIZE, 3) or a mask (CANVAS_SIZE, CANVAS_SIZE, 1), in 0..1."""

CANVAS_SIZE = 304
"""The canvas's width and height, in pixels."""
EYE_DISTANCE = 60
"""The distance between the eyes, in pixels."""
ORIGIN = (152, 132)
"""The x and y of the point between the eyes, in pixels."""

_PIXEL_Y, _PIXEL_X = np.indices((CANVAS_SIZE, CANVAS_SIZE, 1), np.float32)[:2] + 0.5
U = _PIXEL_X / EYE_DISTANCE - ORIGIN[0] / EYE_DISTANCE
"""The horizontal position of each pixel's centre, in an array with the shape of a mask."""
V = _PIXEL_Y / EYE_DISTANCE - ORIGIN[1] / EYE_DISTANCE
"""The vertical position of each pixel's centre, in an array with the shape of a mask."""
MOUTH_V = 1.1
"""The vertical position of the mouth."""


@dataclass(frozen=True)
class AlignedPortrait:
    """A person's face on the canvas, with the eyes at their standard positions."""

    subject: str
    pixels: Pixels


def ellipse(
    u: float, v: float, half_width: float, half_height: float, feather: float = 0.03
) -> Layer:
    """Return the mask of an ellipse around (u, v). It is exactly 0 outside the ellipse.

    `feather` is the width of the border, inside the edge, over which the mask rises to 1.
    """
    radius = np.sqrt(((U - u) / half_width) ** 2 + ((V - v) / half_height) ** 2)
    return clip01((1 - radius) * min(half_width, half_height) / feather)


def ellipse_pair(
    u: float, v: float, half_width: float, half_height: float, feather: float = 0.03
) -> Layer:
    """Return the mask of an ellipse and of its mirror image on the other side of the face."""
    right = ellipse(u, v, half_width, half_height, feather)
    left = ellipse(-u, v, half_width, half_height, feather)
    return np.maximum(right, left)


def rectangle(v: float, half_width: float, half_height: float) -> Layer:
    """Return the mask of a rectangle around (0, v), with a slightly feathered edge."""
    distance_from_edge = np.minimum(half_width - np.abs(U), half_height - np.abs(V - v))
    return clip01(distance_from_edge / 0.02)


def clip01(values: ArrayLike) -> Layer:
    """Return the values as float32, clipped to 0..1."""
    return np.clip(np.asarray(values, np.float32), 0, 1)


def paint(image: Layer, colour: ArrayLike, opacity: ArrayLike) -> Layer:
    """Return the image with a colour blended over it.

    `colour` is a grey level, an RGB triple or another image. `opacity` is a number or a mask.
    """
    return clip01(image + np.asarray(opacity, np.float32) * (clip01(colour) - image))


def grey(image: Layer) -> Layer:
    """Return the image's brightness (its luma, by ITU-R BT.601) as one channel."""
    return clip01(0.299 * image[..., :1] + 0.587 * image[..., 1:2] + 0.114 * image[..., 2:])


def blur(image: Layer, sigma: float) -> Layer:
    """Return the image after a Gaussian blur. `sigma` is in pixels."""
    return to_layer(to_image(image).filter(ImageFilter.GaussianBlur(sigma)))


def grain(rng: np.random.Generator, blob_pixels: float) -> Layer:
    """Return one channel of smooth noise, with a mean of 0 and a standard deviation of about 1."""
    blobs_per_side = round(CANVAS_SIZE / blob_pixels)
    coarse = rng.standard_normal((blobs_per_side, blobs_per_side), np.float32)
    enlarged = Image.fromarray(coarse).resize((CANVAS_SIZE, CANVAS_SIZE), Image.Resampling.BICUBIC)
    return np.asarray(enlarged)[..., None]


def to_image(layer: Layer) -> Image.Image:
    """Round colours in 0..1 to an 8-bit image."""
    return Image.fromarray((clip01(layer) * 255 + 0.5).astype(np.uint8))


def to_layer(pixels: Image.Image | Pixels) -> Layer:
    """Scale an 8-bit image to colours in 0..1."""
    return np.asarray(pixels, np.float32) / np.float32(255)


def cut_square(image: Image.Image, size: int, scale: complex, offset: complex) -> Image.Image:
    """Return a rotated and scaled square of an image, `size` pixels wide.

    The point `z` of the result shows the point `scale * z + offset` of the image. So `offset` is
    the square's top left corner, and the angle of `scale` is its rotation.
    """
    matrix = (scale.real, -scale.imag, offset.real, scale.imag, scale.real, offset.imag)
    return image.transform((size, size), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
