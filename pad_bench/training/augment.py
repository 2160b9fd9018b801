"""Augments whole batches on their device, with separate random parameters for each image.

Images are float32 (n, 3, size, size) in 0..1. The parameters come from a CPU generator, so one seed
gives the same views on every device.
"""

import math

import torch
from torch import Generator, Tensor
from torch.nn import functional as F

MAX_ASPECT_RATIO = 4 / 3


def resized_crop(images: Tensor, rng: Generator, least_area: float = 0.2) -> Tensor:
    """Return a random rectangle of each image, enlarged to the full size and flipped at random.

    The rectangle covers at least the fraction `least_area` of the image, and its aspect ratio is
    between 3:4 and 4:3.
    """
    area_draw, aspect_draw, x_draw, y_draw, flip_draw = torch.rand(5, len(images), generator=rng)
    area = least_area + (1 - least_area) * area_draw
    # With an aspect ratio below area or above 1 / area, the rectangle would not fit in the image.
    max_log_aspect = (-area.log()).clamp(max=math.log(MAX_ASPECT_RATIO))
    aspect = ((2 * aspect_draw - 1) * max_log_aspect).exp()
    width = (area * aspect).sqrt()
    height = (area / aspect).sqrt()
    zero = torch.zeros_like(area)
    x_row = [width * _flip_sign(flip_draw), zero, (2 * x_draw - 1) * (1 - width)]
    y_row = [zero, height, (2 * y_draw - 1) * (1 - height)]
    return affine_warp(images, x_row, y_row)


def rotation(images: Tensor, rng: Generator) -> Tensor:
    """Return each image rotated by any angle, with a reflected border, and flipped at random."""
    angle_draw, flip_draw = torch.rand(2, len(images), generator=rng)
    angle = math.tau * angle_draw
    cos, sin = angle.cos(), angle.sin()
    sign = _flip_sign(flip_draw)
    zero = torch.zeros_like(angle)
    return affine_warp(images, [cos * sign, -sin, zero], [sin * sign, cos, zero])


def flip(images: Tensor, rng: Generator) -> Tensor:
    """Return each image mirrored from left to right, with a probability of one half."""
    return at_random(images.flip(3), images, rng)


def shift_and_scale(images: Tensor, rng: Generator, shift: float, scale: float) -> Tensor:
    """Return each image moved by up to ± `shift` of its side, and scaled within 1 ± `scale`."""
    x_draw, y_draw, scale_draw = 2 * torch.rand(3, len(images), generator=rng) - 1
    side = 1 / (1 + scale * scale_draw)
    zero = torch.zeros_like(side)
    return affine_warp(images, [side, zero, 2 * shift * x_draw], [zero, side, 2 * shift * y_draw])


def at_random(changed: Tensor, images: Tensor, rng: Generator, probability: float = 0.5) -> Tensor:
    """Return for each image its changed version with this probability, and otherwise itself."""
    is_changed = torch.rand(len(images), 1, 1, 1, generator=rng) < probability
    return torch.where(is_changed.to(images.device, non_blocking=True), changed, images)


def colour_jitter(
    images: Tensor, rng: Generator, strength: float = 0.4, hue: float = 0.1
) -> Tensor:
    """Return each image with a random change of brightness, contrast, saturation and hue.

    The first three are scaled by factors within 1 ± `strength`. The hue is shifted by up to
    ± `hue`, where 1 is a whole turn of the colour wheel.
    """
    draws = 2 * torch.rand(4, len(images), 1, 1, 1, generator=rng) - 1
    draws = draws.to(images.device, non_blocking=True)
    brightness, contrast, saturation = 1 + strength * draws[:3]
    return recolour(images, brightness, contrast, saturation, hue * draws[3])


def recolour(
    images: Tensor, brightness: Tensor, contrast: Tensor, saturation: Tensor, hue: Tensor
) -> Tensor:
    """Return the images with the four changes applied, in the order of the parameters.

    Each change has the shape (n, 1, 1, 1). The first three are factors, and `hue` is a shift in
    whole turns of the colour wheel.
    """
    images = (images * brightness).clamp_(0, 1)
    images = _grey(images).mean((2, 3), keepdim=True).lerp(images, contrast).clamp_(0, 1)
    images = _grey(images).lerp(images, saturation).clamp_(0, 1)
    return _shift_hue(images, hue)


def _shift_hue(images: Tensor, turns: Tensor) -> Tensor:
    """Convert the images to HSV, add `turns` to the hue, and convert them back to RGB."""
    red, green, blue = images.split(1, dim=1)
    value = images.amax(1, keepdim=True)
    chroma = value - images.amin(1, keepdim=True)
    # The hue in sixths of a turn: red is at 0, green at 2 and blue at 4.
    hue = torch.where(
        value == red,
        green - blue,
        torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    ) / chroma.clamp(min=1e-12)
    # The closed form of HSV to RGB, with the offsets 5, 3 and 1 for red, green and blue.
    channel_offsets = torch.arange(5, 0, -2, device=images.device).view(1, 3, 1, 1)
    position = (hue + 6 * turns + channel_offsets).remainder_(6)
    return value - chroma * torch.minimum(position, 4 - position).clamp_(0, 1)


def _grey(images: Tensor) -> Tensor:
    """Return the BT.601 luma of the images, as (n, 1, size, size)."""
    red, green, blue = images.split(1, dim=1)
    return torch.add(0.299 * red + 0.587 * green, blue, alpha=0.114)


def _flip_sign(uniform: Tensor) -> Tensor:
    """Turn uniform draws in 0..1 into -1 (flip) or 1 (do not flip), with equal probability."""
    return torch.where(uniform < 0.5, -1.0, 1.0)


def affine_warp(
    images: Tensor, x_row: list[Tensor], y_row: list[Tensor], padding: str = "reflection"
) -> Tensor:
    """Resample each image by its own 2 x 3 matrix, whose two rows hold three (n,) tensors each.

    A matrix maps a position in the output to a position in the input. Both run from -1 to 1.
    With `padding="zeros"`, whatever lies outside the input is black.
    """
    matrices = torch.stack(x_row + y_row, dim=1).view(-1, 2, 3).to(images.device, non_blocking=True)
    size = images.shape[-1]
    centres = (2 * torch.arange(size, device=images.device) + 1) / size - 1
    # This avoids F.affine_grid, whose matrix product would run as TF32 in training and so shift
    # the pixels.
    per_x, per_y, offset = matrices[:, None, None].unbind(-1)
    grid = per_x * centres.view(1, 1, size, 1) + (per_y * centres.view(1, size, 1, 1) + offset)
    return F.grid_sample(images, grid, padding_mode=padding, align_corners=False)
