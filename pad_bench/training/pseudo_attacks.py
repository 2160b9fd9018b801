"""Makes attacks from the bona fide frames of a batch, for the option `pseudo_attacks`.

The kinds are those of the winner of the CVPR 2024 face anti-spoofing challenge (He et al., 2024).
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional as F

from pad_bench.training import augment
from pad_bench.training.batches import Batch
from pad_bench.training.options import TrainingOptions
from pad_bench.training.pseudo_morphs import self_blend
from pad_bench.training.pseudo_morphs.pixels import coordinates

COLOUR_JITTER = 0.4
"""The strength of the change in brightness, contrast and saturation, and also in hue."""
TWIST_RANGE = (0.0005, 0.01)
"""The range of the moiré's angle, in radians for each pixel of distance from the centre."""
TWIST_REFERENCE_SIZE = 224
"""The crop size that `TWIST_RANGE` is meant for. Other sizes get the same pattern, scaled."""
TWISTED_SHARE = 0.2


def uses_pseudo_attacks(options: TrainingOptions) -> bool:
    """Return whether the option is set. A plugin's own option of that name has other values."""
    return options.pseudo_attacks in ("physical", "digital", "both")


def with_pseudo_attacks(batch: Batch, options: TrainingOptions) -> Batch:
    """Return the batch with pseudo-attacks in place of its last attacks.

    A one-class batch has no attacks to replace, so its pseudo-attacks are added at the end.
    """
    is_attack = batch.frames.is_attack[batch.indices]
    bona_fide, attacks = np.flatnonzero(~is_attack), np.flatnonzero(is_attack)
    if not len(bona_fide):
        return batch
    if batch.frames.is_attack.any():
        count = math.ceil(options.pseudo_attack_share * len(attacks))
        positions = attacks[len(attacks) - count :]
        origins = np.arange(len(is_attack))
    else:
        count = math.ceil(options.pseudo_attack_share * len(bona_fide))
        positions = len(is_attack) + np.arange(count)
        origins = np.arange(len(is_attack) + count)
    origins[positions] = np.resize(bona_fide, count)  # which repeats them if they are too few

    images = batch.images[origins]
    makers = _makers(options)[str(options.pseudo_attacks)]
    for position in positions:
        make = makers[int(torch.randint(len(makers), (), generator=batch.rng))]
        images[position] = make(images[position, None], batch.rng)[0]
    return replace(
        batch, images=images, indices=batch.indices[origins], pseudo_attacks=positions.tolist()
    )


def _makers(
    options: TrainingOptions,
) -> Mapping[str, Sequence[Callable[[Tensor, Generator], Tensor]]]:
    """Return the functions of each kind. Those in one list are equally likely."""

    def blended(images: Tensor, rng: Generator) -> Tensor:
        return self_blend(images, rng, options.crop())

    physical = [recoloured, with_moire]
    return {"physical": physical, "digital": [blended], "both": [*physical, blended, blended]}


def recoloured(images: Tensor, rng: Generator) -> Tensor:
    """Return the images in other colours, as a printer might render them."""
    return augment.colour_jitter(images, rng, COLOUR_JITTER, hue=COLOUR_JITTER)


def with_moire(images: Tensor, rng: Generator) -> Tensor:
    """Return each image overlaid with a faint copy of itself that is twisted about the centre."""
    twist = torch.empty(len(images), 1, 1).uniform_(*TWIST_RANGE, generator=rng)
    x, y = coordinates(images.shape[-1], images.device)
    radius_in_pixels = torch.hypot(x, y) * TWIST_REFERENCE_SIZE / 2
    angle = twist.to(images.device, non_blocking=True) * radius_in_pixels
    cos, sin = angle.cos(), angle.sin()
    grid = torch.stack([x * cos - y * sin, x * sin + y * cos], dim=3)
    twisted = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
    return images.lerp(twisted, TWISTED_SHARE)
