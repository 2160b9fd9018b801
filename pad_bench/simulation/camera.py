"""The simulated cameras, one for each domain. A camera treats both classes in the same way."""

import cmath
import io
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

from pad_bench.api import Box
from pad_bench.simulation.canvas import (
    CANVAS_SIZE,
    EYE_DISTANCE,
    ORIGIN,
    Layer,
    U,
    V,
    clip01,
    cut_square,
    to_image,
    to_layer,
)

PHOTO_SIZE = 256
"""The width and height of a photo, in pixels."""
FACE_CENTRE = complex(*ORIGIN) + 0.4j * EYE_DISTANCE
"""The centre of the face box on the canvas, as x + iy in pixels."""
FACE_SIZE = (2.2 * EYE_DISTANCE, 2.9 * EYE_DISTANCE)
"""The width and height of the face box on the canvas, in pixels. MTCNN finds a similar box."""


@dataclass(frozen=True)
class Camera:
    """A camera and its lighting. Each photo varies at random around these values."""

    light: tuple[float, float, float]
    """The colour of the light, as a factor for each of red, green and blue."""
    side_light: float
    """How uneven the light is: the standard deviation of its change over one eye distance."""
    blur: float
    """The sigma of the lens's Gaussian blur, in pixels."""
    noise: float
    """The standard deviation of the sensor's noise, for colours in 0..1."""
    jpeg_quality: int

    def capture(self, scene: Layer, rng: Generator) -> tuple[bytes, Box]:
        """Photograph the canvas in a random light and pose. Return the JPEG and its face box."""
        lit_scene = self._illuminate(scene, rng)
        scale, offset = _random_framing(rng)
        photo = cut_square(to_image(lit_scene), PHOTO_SIZE, scale, offset)
        return self._record(photo, rng), _face_box(scale, offset)

    def _illuminate(self, scene: Layer, rng: Generator) -> Layer:
        slope_u, slope_v = rng.normal(0, self.side_light, 2).tolist()
        colour = (np.array(self.light) * rng.normal(1, 0.02, 3)).astype(np.float32)
        brightness = rng.uniform(0.88, 1.08) + slope_u * U + slope_v * V
        return clip01(scene * colour * brightness)

    def _record(self, photo: Image.Image, rng: Generator) -> bytes:
        """Add the lens's blur and the sensor's noise, and return the photo as a JPEG file."""
        sigma = self.blur * rng.uniform(0.7, 1.3)
        pixels = to_layer(photo.filter(ImageFilter.GaussianBlur(sigma)))
        pixels += self.noise * rng.standard_normal(pixels.shape, np.float32)
        file = io.BytesIO()
        to_image(pixels).save(file, "JPEG", quality=self.jpeg_quality)
        return file.getvalue()


def _random_framing(rng: Generator) -> tuple[complex, complex]:
    """Return a `scale` and an `offset` for `cut_square`. They keep the photo inside the canvas."""
    zoom = rng.uniform(0.92, 1.04)
    angle = rng.uniform(-0.08, 0.08)
    scale = cmath.rect(zoom, angle)
    centre = complex(CANVAS_SIZE, CANVAS_SIZE) / 2 + complex(*rng.uniform(-6, 6, 2))
    offset = centre - scale * complex(PHOTO_SIZE, PHOTO_SIZE) / 2
    return scale, offset


def _face_box(scale: complex, offset: complex) -> Box:
    """Return the face's box in a photo that was cut from the canvas with this scale and offset."""
    centre = (FACE_CENTRE - offset) / scale
    width = FACE_SIZE[0] / abs(scale)
    height = FACE_SIZE[1] / abs(scale)
    left = centre.real - width / 2
    top = centre.imag - height / 2
    return Box(round(left), round(top), round(width), round(height))


CAMERAS = {
    "studio": Camera((1, 1, 1), side_light=0.02, blur=0.3, noise=0.004, jpeg_quality=95),
    "phone": Camera((1.04, 1, 0.93), side_light=0.05, blur=0.45, noise=0.01, jpeg_quality=88),
    "webcam": Camera((0.94, 1, 1.03), side_light=0.06, blur=0.8, noise=0.016, jpeg_quality=78),
    "dim": Camera((0.78, 0.71, 0.62), side_light=0.09, blur=0.6, noise=0.022, jpeg_quality=84),
}
"""The camera of each domain, by the domain's name."""
