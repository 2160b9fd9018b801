"""The two ways to mix a face with a copy of itself, and the changes to that copy."""

from io import BytesIO

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from pad_bench.training.pseudo_morphs.masks import bent, feathered
from pad_bench.training.pseudo_morphs.pixels import (
    REFERENCE_SIZE,
    coordinates,
    filtered,
    resized,
    sample_at,
)

BLEND_RATIOS = (0.25, 0.5, 0.75, 1, 1, 1)
ZOOM_RATIOS = (0.5, 0.5, 0.5, 0.375, 0.25, 0.125)
MAX_SHIFT_X, MAX_SHIFT_Y = 0.03, 0.015
"""How far the blended copy may move, as a share of the image's side."""
MIN_SCALE = 0.95
MAX_ZOOM = 1.1


def blend(
    face: Tensor, mask: Tensor, rng: np.random.Generator, *, square_feathering: bool = False
) -> tuple[Tensor, Tensor]:
    """Return a bona fide image and its morph, which has a moved copy of the face inside the mask.

    One of the two copies is altered first. Half the time that is the bona fide image, so the
    alteration alone does not mark a morph.
    """
    source, target = face, face
    if rng.random() < 0.5:
        source = altered(source, rng)
    else:
        target = altered(target, rng)
    source, mask = moved(torch.cat([source, mask]), rng).split([3, 1])
    weights = feathered(bent(mask, rng), rng, square=square_feathering)
    return target, target.lerp(source, float(rng.choice(BLEND_RATIOS)) * weights)


def zoom(
    face: Tensor, mask: Tensor, centre: tuple[float, float], factor: float, ratio: float
) -> Tensor:
    """Return the face overlaid, inside the mask, with a copy that is enlarged about the centre.

    The centre is in the image's coordinates of -1..1, and `ratio` is the copy's share.
    """
    reach = 1 - 1 / factor  # any further from the middle, the window would leave the image
    centre_x, centre_y = np.clip(centre, -reach, reach).tolist()
    x, y = coordinates(face.shape[-1], face.device) / factor
    zoomed = sample_at(face, x + centre_x, y + centre_y, "bicubic").clamp(0, 1)
    is_inside = sample_at(mask, x + centre_x, y + centre_y) > 0
    return torch.where(is_inside, face.lerp(zoomed, ratio), face)


def altered(image: Tensor, rng: np.random.Generator) -> Tensor:
    """Return the image in slightly other colours, and either softened or sharpened."""
    if rng.random() < 0.3:
        image = _tinted(image, rng)
    image = _relit(image, rng, strength=0.1)
    size = image.shape[-1]
    if rng.random() < 0.5:
        small = min(size, REFERENCE_SIZE) // int(rng.choice([2, 4]))
        return resized(resized(image, small, small, "nearest"), size, size)
    amount = rng.uniform(0.2, 0.5)
    kernel = torch.full((3, 3), -amount)
    kernel[1, 1] = 1 - amount + amount * (8 + rng.uniform(0.5, 1))
    return filtered(image, kernel).clamp(0, 1)


def moved(image: Tensor, rng: np.random.Generator) -> Tensor:
    """Return the image shifted a little, and scaled by another factor along each axis."""
    shift_x = 2 * rng.uniform(-MAX_SHIFT_X, MAX_SHIFT_X)
    shift_y = 2 * rng.uniform(-MAX_SHIFT_Y, MAX_SHIFT_Y)
    scale_x, scale_y = rng.uniform(MIN_SCALE, 1 / MIN_SCALE, 2)
    x, y = coordinates(image.shape[-1], image.device)
    return sample_at(image, (x - shift_x) / scale_x, (y - shift_y) / scale_y)


def degraded(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Change the colours and the compression of several images (n, 3, size, size), all alike."""
    if rng.random() < 0.3:
        images = _tinted(images, rng)
    if rng.random() < 0.3:
        images = _relit(images, rng, strength=0.3)
    if rng.random() < 0.5:
        quality = int(rng.integers(40, 100, endpoint=True))
        images = torch.stack([_through_jpeg(image, quality) for image in images])
    return images


def _tinted(image: Tensor, rng: np.random.Generator) -> Tensor:
    offsets = torch.tensor(rng.uniform(-20, 20, (3, 1, 1)) / 255, dtype=image.dtype)
    return (image + offsets.to(image.device, non_blocking=True)).clamp(0, 1)


def _relit(image: Tensor, rng: np.random.Generator, strength: float) -> Tensor:
    contrast, brightness = map(float, rng.uniform(-strength, strength, 2))
    return (image * (1 + contrast) + brightness).clamp(0, 1)


def _through_jpeg(image: Tensor, quality: int) -> Tensor:
    pixels = (255 * image).round().byte().permute(1, 2, 0).cpu().numpy()
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    decoded = torch.from_numpy(np.array(Image.open(file))).to(image.device, non_blocking=True)
    return torch.permute(decoded, (2, 0, 1)) / 255
