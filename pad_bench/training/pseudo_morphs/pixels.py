"""The resampling and filtering that the generator's steps share."""

import torch
from torch import Tensor
from torch.nn import functional as F

REFERENCE_SIZE = 256
"""The image size that the generator's lengths in pixels are meant for."""


def scaled_length(pixels: float, size: int) -> int:
    """Convert a length in an image of `REFERENCE_SIZE` to one in an image of `size`."""
    return max(1, round(pixels * size / REFERENCE_SIZE))


def coordinates(size: int, device: torch.device) -> Tensor:
    """Return the x and y of each pixel's centre, as (2, size, size). The image spans -1..1."""
    centres = (2 * torch.arange(size, device=device) + 1) / size - 1
    return torch.stack(torch.meshgrid(centres, centres, indexing="xy"))


def sample_at(image: Tensor, x: Tensor, y: Tensor, mode: str = "bilinear") -> Tensor:
    """Return the image's values at these coordinates. Beyond its edge, the image is mirrored."""
    grid = torch.stack([x, y], dim=2)[None]
    return F.grid_sample(image[None], grid, mode, "reflection", align_corners=False)[0]


def resized(image: Tensor, height: int, width: int, mode: str = "bilinear") -> Tensor:
    return F.interpolate(image[None], (height, width), mode=mode)[0]


def filtered(image: Tensor, kernel: Tensor) -> Tensor:
    """Convolve each channel with a kernel whose two sides are odd."""
    rows, columns = kernel.shape[0] // 2, kernel.shape[1] // 2
    padded = F.pad(image[:, None], (columns, columns, rows, rows), mode="reflect")
    return F.conv2d(padded, kernel.to(image.device, non_blocking=True)[None, None])[:, 0]


def blurred(image: Tensor, window: int, sigma: float) -> Tensor:
    """Blur the image with a Gaussian that is cut off at an odd window."""
    weights = torch.signal.windows.gaussian(window, std=sigma)
    weights /= weights.sum()
    return filtered(filtered(image, weights[None]), weights[:, None])
