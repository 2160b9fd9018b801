"""A classifier of bona fide faces against blends of each with itself, the idea behind SelfMAD."""

import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from pad_bench.training import augment
from padbench_plugins.baselines.classifier import Classifier

KNOTS = 6
"""The warp is smooth between this many points on each side."""
SHIFTS = 0.01, 0.05
"""The range of the warp's standard deviation, where the crop's side is 2."""


class SelfBlend(Classifier):
    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        """Both classes are warped and recoloured alike, so only the blend tells them apart."""
        one, other = (augment.colour_jitter(warped(images, rng), rng, 0.1, 0.02) for _ in range(2))
        blends = one.lerp(other, blend_masks(len(images), images.shape[-1], rng).to(images.device))
        return super().views(torch.cat([one, blends]), torch.cat([is_attack, is_attack + 1]), rng)


def warped(images: Tensor, rng: Generator) -> Tensor:
    """Each image bent a little, as aligning it to another face would."""
    count, size = len(images), images.shape[-1]
    spread = torch.empty(count, 1, 1, 1).uniform_(*SHIFTS, generator=rng)
    knots = (spread * torch.randn(count, 2, KNOTS, KNOTS, generator=rng)).to(images.device)
    grid = _places(size).to(images.device) + F.interpolate(knots, size, mode="bicubic")
    return F.grid_sample(
        images, grid.permute(0, 2, 3, 1), padding_mode="reflection", align_corners=False
    )


def blend_masks(count: int, size: int, rng: Generator) -> Tensor:
    """(count, 1, size, size): soft ellipses, from the inner face to the whole crop, at 30-50%."""
    radii = torch.empty(count, 2, 1, 1).uniform_(0.5, 1.6, generator=rng)
    share = torch.empty(count, 1, 1, 1).uniform_(0.3, 0.5, generator=rng)
    distance = (_places(size) / radii).square().sum(1, keepdim=True).sqrt()
    return share * ((1 - distance) / 0.2).clamp(0, 1)


def _places(size: int) -> Tensor:
    """(2, size, size): each pixel's x and y in -1..1."""
    centres = (2 * torch.arange(size) + 1) / size - 1
    return torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
