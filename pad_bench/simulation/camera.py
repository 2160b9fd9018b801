"""The capture domains. A camera does not know whether it sees an attack."""

import cmath
import io
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import ImageFilter

from pad_bench.api import Box
from pad_bench.simulation.canvas import (
    EYE_DISTANCE,
    ORIGIN,
    SIZE,
    Layer,
    U,
    V,
    ramp,
    to_image,
    to_layer,
    warp,
)

PICTURE = 256
FACE_CENTRE = complex(*ORIGIN) + 0.4j * EYE_DISTANCE
FACE_SIZE = (2.2 * EYE_DISTANCE, 2.9 * EYE_DISTANCE)
"""About the box that MTCNN draws."""


@dataclass(frozen=True)
class Camera:
    light: tuple[float, float, float]
    side_light: float
    blur: float
    noise: float
    quality: int

    def capture(self, scene: Layer, rng: Generator) -> tuple[bytes, Box]:
        """A JPEG file in a random pose and light, and the face's box in it."""
        direction = rng.normal(0, self.side_light, 2).tolist()
        colour = (np.array(self.light) * rng.normal(1, 0.02, 3)).astype(np.float32)
        lit = ramp(scene * colour * (rng.uniform(0.88, 1.08) + direction[0] * U + direction[1] * V))

        # These ranges keep the picture inside the canvas.
        step = cmath.rect(rng.uniform(0.92, 1.04), rng.uniform(-0.08, 0.08))
        centre = complex(SIZE, SIZE) / 2 + complex(*rng.uniform(-6, 6, 2))
        corner = centre - step * complex(PICTURE, PICTURE) / 2
        picture = warp(to_image(lit), PICTURE, step, corner)
        sensed = to_layer(
            picture.filter(ImageFilter.GaussianBlur(self.blur * rng.uniform(0.7, 1.3)))
        )
        sensed += self.noise * rng.standard_normal(sensed.shape, np.float32)
        file = io.BytesIO()
        to_image(sensed).save(file, "JPEG", quality=self.quality)

        face = (FACE_CENTRE - corner) / step
        width, height = (length / abs(step) for length in FACE_SIZE)
        box = face.real - width / 2, face.imag - height / 2, width, height
        return file.getvalue(), Box(*map(round, box))


CAMERAS = {
    "studio": Camera((1, 1, 1), side_light=0.02, blur=0.3, noise=0.004, quality=95),
    "phone": Camera((1.04, 1, 0.93), side_light=0.05, blur=0.45, noise=0.01, quality=88),
    "webcam": Camera((0.94, 1, 1.03), side_light=0.06, blur=0.8, noise=0.016, quality=78),
    "dim": Camera((0.78, 0.71, 0.62), side_light=0.09, blur=0.6, noise=0.022, quality=84),
}
