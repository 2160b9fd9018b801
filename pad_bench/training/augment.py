"""Augmentation of whole batches on their device, with separate parameters for each image.

Images are float32 (n, 3, size, size) in 0..1. Parameters come from a CPU generator, so one seed
gives the same views on every device.
"""

import math

import torch
from torch import Generator, Tensor
from torch.nn import functional as F


def resized_crop(images: Tensor, rng: Generator, least_area: float = 0.2) -> Tensor:
    """A random part of each image, with an aspect of 3:4 to 4:3, enlarged and flipped at random."""
    area, aspect, x, y, flip = torch.rand(5, len(images), generator=rng)
    area = least_area + (1 - least_area) * area
    # An aspect beyond area or 1 / area would not fit in the image.
    widest = (-area.log()).clamp(max=math.log(4 / 3))
    aspect = ((2 * aspect - 1) * widest).exp()
    width, height = (area * aspect).sqrt(), (area / aspect).sqrt()
    zero = torch.zeros_like(area)
    across = [width * _sign(flip), zero, (2 * x - 1) * (1 - width)]
    down = [zero, height, (2 * y - 1) * (1 - height)]
    return _warp(images, across + down)


def rotation(images: Tensor, rng: Generator) -> Tensor:
    """Each image turned by any angle, with a reflected border, and flipped at random."""
    turn, flip = torch.rand(2, len(images), generator=rng)
    cos, sin, sign = (math.tau * turn).cos(), (math.tau * turn).sin(), _sign(flip)
    zero = torch.zeros_like(turn)
    return _warp(images, [cos * sign, -sin, zero, sin * sign, cos, zero])


def colour_jitter(
    images: Tensor, rng: Generator, strength: float = 0.4, hue: float = 0.1
) -> Tensor:
    """Scale brightness, contrast and saturation by 1 ± `strength`, and turn the hue by ± `hue`."""
    draws = 2 * torch.rand(4, len(images), 1, 1, 1, generator=rng) - 1
    draws = draws.to(images.device, non_blocking=True)
    brightness, contrast, saturation = 1 + strength * draws[:3]
    return recolour(images, brightness, contrast, saturation, hue * draws[3])


def recolour(
    images: Tensor, brightness: Tensor, contrast: Tensor, saturation: Tensor, hue: Tensor
) -> Tensor:
    """Apply the four changes in this order. Each is (n, 1, 1, 1); `hue` is in whole turns."""
    images = (images * brightness).clamp_(0, 1)
    images = _grey(images).mean((2, 3), keepdim=True).lerp(images, contrast).clamp_(0, 1)
    images = _grey(images).lerp(images, saturation).clamp_(0, 1)

    red, green, blue = images.split(1, dim=1)
    value = images.amax(1, keepdim=True)
    chroma = value - images.amin(1, keepdim=True)
    sixths = torch.where(
        value == red,
        green - blue,
        torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    ) / chroma.clamp(min=1e-12)
    channel = torch.arange(5, 0, -2, device=images.device).view(1, 3, 1, 1)
    position = (sixths + 6 * hue + channel).remainder_(6)
    return value - chroma * torch.minimum(position, 4 - position).clamp_(0, 1)


def _grey(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    return torch.add(0.299 * red + 0.587 * green, blue, alpha=0.114)


def _sign(uniform: Tensor) -> Tensor:
    return torch.where(uniform < 0.5, -1.0, 1.0)


def _warp(images: Tensor, entries: list[Tensor]) -> Tensor:
    """Resample by the 2 x 3 matrices, given row by row, that map output to input in -1..1."""
    matrices = torch.stack(entries, dim=1).view(-1, 2, 3).to(images.device, non_blocking=True)
    size = images.shape[-1]
    centres = (2 * torch.arange(size, device=images.device) + 1) / size - 1
    # Not F.affine_grid: its matrix product runs as TF32 in training, which shifts the pixels.
    per_x, per_y, offset = matrices[:, None, None].unbind(-1)
    grid = per_x * centres.view(1, 1, size, 1) + (per_y * centres.view(1, size, 1, 1) + offset)
    return F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)
