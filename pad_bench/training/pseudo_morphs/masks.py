"""Draws the masks that say where a face is blended.

SelfMAD takes their outlines from landmarks and a face parser. Here they are ellipses around the
face box, which were fitted to the outlines that come with the Face Research Lab London Set.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pad_bench.training.pseudo_morphs.pixels import (
    REFERENCE_SIZE,
    blurred,
    coordinates,
    resized,
    sample_at,
)

RADIUS_JITTER, CENTRE_JITTER = 0.1, 0.03
BEND_STRENGTH, BEND_SIGMA, BEND_WINDOW = 50, 7, 17
"""The field that bends an outline: its factor and its Gaussian blur, in pixels."""


@dataclass(frozen=True)
class Ellipse:
    """An outline, from the face box's centre in units of its longer side. The y axis runs down."""

    centre_y: float
    radius_x: float
    radius_y: float
    centre_x: float = 0

    def jittered(self, rng: np.random.Generator) -> "Ellipse":
        """Return a similar ellipse, so that a network cannot learn one fixed outline."""
        shift_x, shift_y = rng.uniform(-CENTRE_JITTER, CENTRE_JITTER, 2)
        scale_x, scale_y = rng.uniform(1 - RADIUS_JITTER, 1 + RADIUS_JITTER, 2)
        return Ellipse(
            centre_x=self.centre_x + shift_x,
            centre_y=self.centre_y + shift_y,
            radius_x=self.radius_x * scale_x,
            radius_y=self.radius_y * scale_y,
        )

    def mask(self, image: Tensor, crop_scale: float) -> Tensor:
        """Return 1 inside the ellipse and 0 outside, for an image that is a crop of this scale."""
        x, y = coordinates(image.shape[-1], image.device) * crop_scale / 2
        distance = torch.hypot(
            (x - self.centre_x) / self.radius_x, (y - self.centre_y) / self.radius_y
        )
        return (distance <= 1).float()[None]


FACE = Ellipse(centre_y=-0.02, radius_x=0.40, radius_y=0.54)
"""From the chin to the hairline."""
LOWER_FACE = Ellipse(centre_y=0.11, radius_x=0.40, radius_y=0.40)
"""From the chin to the brows."""
HEAD = Ellipse(centre_y=-0.08, radius_x=0.50, radius_y=0.62)
EVERYTHING = Ellipse(centre_y=0, radius_x=100, radius_y=100)
NOSE_TIP = (0.0, 0.08)


def bent(mask: Tensor, rng: np.random.Generator) -> Tensor:
    """Return the mask with its outline displaced by a smooth random field."""
    size = mask.shape[-1]
    noise = rng.uniform(-1, 1, (2, REFERENCE_SIZE, REFERENCE_SIZE)).astype(np.float32)
    field = torch.from_numpy(noise).to(mask.device, non_blocking=True)
    in_pixels = BEND_STRENGTH * blurred(field, BEND_WINDOW, BEND_SIGMA)
    x, y = coordinates(size, mask.device) + resized(in_pixels, size, size) * 2 / REFERENCE_SIZE
    return sample_at(mask, x, y)


def feathered(mask: Tensor, rng: np.random.Generator, *, square: bool = False) -> Tensor:
    """Return the mask with a smoother outline and a soft edge. Its maximum is 1."""
    size = mask.shape[-1]
    height, width = rng.integers(192, 256, 2, endpoint=True).tolist()
    first_window, second_window = rng.choice(np.arange(5, 26, 2), 2).tolist()
    soft = resized(mask, height, height if square else width)
    # The first blur has the sigma that OpenCV derives from a window.
    soft = blurred(soft, first_window, 0.15 * first_window + 0.35).round()
    soft = blurred(soft, second_window, int(rng.integers(5, 45, endpoint=True)))
    return resized(soft / soft.max().clamp(min=1e-6), size, size).clamp(0, 1)
