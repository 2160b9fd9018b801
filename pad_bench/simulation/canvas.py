"""The frame that all portraits are aligned to, and what paints on it.

Positions are in eye distances from the point between the eyes: U to the right, V down.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageFilter

from pad_bench.api import Pixels

Layer: TypeAlias = NDArray[np.float32]
"""(SIZE, SIZE, 3) colours or a (SIZE, SIZE, 1) mask, in 0..1."""

SIZE = 304
EYE_DISTANCE = 60
ORIGIN = (152, 132)
V, U = (np.indices((SIZE, SIZE, 1), np.float32)[:2] + 0.5) / EYE_DISTANCE
U, V = U - ORIGIN[0] / EYE_DISTANCE, V - ORIGIN[1] / EYE_DISTANCE
MOUTH = 1.1


@dataclass(frozen=True)
class Portrait:
    subject: str
    pixels: Pixels


def ellipse(u: float, v: float, width: float, height: float, soft: float = 0.03) -> Layer:
    """A mask with these half-axes. It fades over `soft` inside its edge, and is 0 outside."""
    radius = np.sqrt(((U - u) / width) ** 2 + ((V - v) / height) ** 2)
    return ramp((1 - radius) * min(width, height) / soft)


def pair(u: float, v: float, width: float, height: float, soft: float = 0.03) -> Layer:
    """An ellipse and its mirror image."""
    return np.maximum(ellipse(u, v, width, height, soft), ellipse(-u, v, width, height, soft))


def band(v: float, width: float, height: float) -> Layer:
    """A centred rectangle with these half-sides."""
    return ramp(np.minimum(width - np.abs(U), height - np.abs(V - v)) / 0.02)


def ramp(values: ArrayLike) -> Layer:
    return np.clip(np.asarray(values, np.float32), 0, 1)


def paint(under: Layer, over: ArrayLike, mask: ArrayLike) -> Layer:
    return ramp(under + np.asarray(mask, np.float32) * (ramp(over) - under))


def grey(image: Layer) -> Layer:
    return ramp(0.299 * image[..., :1] + 0.587 * image[..., 1:2] + 0.114 * image[..., 2:])


def blur(image: Layer, pixels: float) -> Layer:
    return to_layer(to_image(image).filter(ImageFilter.GaussianBlur(pixels)))


def grain(rng: np.random.Generator, pixels: float) -> Layer:
    """Noise with about unit spread, whose blobs are this many pixels wide."""
    coarse = rng.standard_normal((round(SIZE / pixels),) * 2, np.float32)
    return np.asarray(Image.fromarray(coarse).resize((SIZE, SIZE), Image.Resampling.BICUBIC))[
        ..., None
    ]


def to_image(layer: Layer) -> Image.Image:
    return Image.fromarray((ramp(layer) * 255 + 0.5).astype(np.uint8))


def to_layer(pixels: Image.Image | Pixels) -> Layer:
    return np.asarray(pixels, np.float32) / np.float32(255)


def warp(image: Image.Image, size: int, step: complex, corner: complex) -> Image.Image:
    """The square picture whose point x + iy shows the image's step * (x + iy) + corner."""
    matrix = (step.real, -step.imag, corner.real, step.imag, step.real, corner.imag)
    return image.transform((size, size), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
