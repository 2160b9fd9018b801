"""The one-class `self-blend` baseline: a classifier that makes its own attacks.

Each attack is a pseudo-morph, which blends two slightly different copies of one bona fide face.
This is the idea behind SelfMAD.
"""

import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from pad_bench.training import augment
from padbench_plugins.baselines.classifier import Classifier

# Lengths are in the coordinates of `grid_sample`, in which the crop runs from -1 to 1.
WARP_GRID_SIDE = 6
"""A warp shifts a square grid of this many points per side at random, and is smooth in between."""
WARP_SD_RANGE = (0.01, 0.05)
"""The range from which the standard deviation of an image's shifts is drawn."""
MASK_RADIUS_RANGE = (0.5, 1.6)
"""The range of a blend mask's two radii: from the inner face to the whole crop."""
MASK_OPACITY_RANGE = (0.3, 0.5)
"""The range of the second copy's share in a blend."""
MASK_EDGE_WIDTH = 0.2
"""The share of a mask's radius over which it fades out."""


class SelfBlend(Classifier):
    makes_own_attacks = True

    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        """Turn n bona fide images into n bona fide views, followed by n pseudo-morphs.

        Both classes are warped and recoloured in the same way, so only the blend tells them apart.
        """
        first = _altered_copy(images, rng)
        second = _altered_copy(images, rng)
        masks = blend_masks(len(images), images.shape[-1], rng, images.device)
        blends = first.lerp(second, masks)
        labels = torch.cat([is_attack, torch.ones_like(is_attack)])
        return super().views(torch.cat([first, blends]), labels, rng)


def _altered_copy(images: Tensor, rng: Generator) -> Tensor:
    return augment.colour_jitter(warped(images, rng), rng, strength=0.1, hue=0.02)


def warped(images: Tensor, rng: Generator) -> Tensor:
    """Return each image slightly distorted, as aligning it to another face would distort it."""
    count, size = len(images), images.shape[-1]
    shift_sd = torch.empty(count, 1, 1, 1).uniform_(*WARP_SD_RANGE, generator=rng)
    shifts = shift_sd * torch.randn(count, 2, WARP_GRID_SIDE, WARP_GRID_SIDE, generator=rng)
    shifts = shifts.to(images.device, non_blocking=True)
    grid = _pixel_coordinates(size, images.device) + F.interpolate(shifts, size, mode="bicubic")
    return F.grid_sample(
        images, grid.permute(0, 2, 3, 1), padding_mode="reflection", align_corners=False
    )


def blend_masks(
    count: int, size: int, rng: Generator, device: torch.device | None = None
) -> Tensor:
    """Return random blend weights (count, 1, size, size): centred ellipses with soft edges."""
    radii = torch.empty(count, 2, 1, 1).uniform_(*MASK_RADIUS_RANGE, generator=rng)
    opacity = torch.empty(count, 1, 1, 1).uniform_(*MASK_OPACITY_RANGE, generator=rng)
    radii, opacity = (draws.to(device, non_blocking=True) for draws in (radii, opacity))
    # The distance is 0 at the centre of the ellipse, and 1 on its edge.
    distance = (_pixel_coordinates(size, device) / radii).square().sum(1, keepdim=True).sqrt()
    return opacity * ((1 - distance) / MASK_EDGE_WIDTH).clamp(0, 1)


def _pixel_coordinates(size: int, device: torch.device | None) -> Tensor:
    """Return the x and y of each pixel's centre in -1..1, as (2, size, size)."""
    centres = (2 * torch.arange(size, device=device) + 1) / size - 1
    return torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
