"""Turns each face of a batch into a pair of a bona fide image and a pseudo-morph."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor

from pad_bench.api import Crop
from pad_bench.training.pseudo_morphs import blending, masks
from pad_bench.training.pseudo_morphs.frequency import with_frequency_artefact
from pad_bench.training.pseudo_morphs.pixels import coordinates, sample_at

FACE_LEFT, FACE_TOP, FACE_RIGHT, FACE_BOTTOM = -0.39, -0.53, 0.39, 0.52
"""The box from ear to ear and from the hairline to the chin, in the units of `masks.Ellipse`."""
BOX_ASPECT_RATIO = 0.75
"""The usual width of MTCNN's face box, as a share of its height."""
SCORING_MARGIN = 0.125
FREQUENCY_ARTEFACT_PROBABILITY = 0.1
REGIONS = (masks.FACE, masks.HEAD, masks.EVERYTHING)
"""These stand in for the face parser's masks, which may leave out hair, ears and background."""


@dataclass(frozen=True)
class MorphRecipe:
    """The settings in which SelfMAD++ differs from SelfMAD. The defaults are SelfMAD's."""

    margins: tuple[float, float] = (0.05, 0.2)
    """The range of the final window's margin around the face, as a share of the face's size."""
    centred: bool = False
    """Whether opposite sides of the window have the same margin."""
    region_share: float = 0
    """The share of the blends whose mask is the face or the head, as a face parser gives them."""
    square_feathering: bool = False
    local_frequency_artefact: bool = False
    """Whether the frequency artefact keeps to one of the `REGIONS`."""


class MorphPairs(NamedTuple):
    """The windows around n faces, each stretched to the size of the crops."""

    bona_fide: Tensor
    morphs: Tensor
    face_masks: Tensor
    """1 on the face and 0 elsewhere, as (n, 1, size, size)."""


def morph_pairs(
    faces: Tensor, rng: Generator, crop_scale: float, recipe: MorphRecipe
) -> MorphPairs:
    """Return a pair for each of the square crops (n, 3, size, size), whose faces are centred."""
    draws = _numpy_generator(rng)
    pairs = [_morph_pair(face, crop_scale, recipe, draws) for face in faces]
    return MorphPairs(*torch.stack(pairs).split([3, 3, 1], dim=1))


def face_window(faces: Tensor, crop_scale: float) -> Tensor:
    """Return the window that is scored. It is the mean of SelfMAD's windows in training."""
    # All faces get one window, so their channels pass as those of one image.
    windows = _window(faces.flatten(0, 1), crop_scale, [SCORING_MARGIN] * 4)
    return windows.view_as(faces)


def self_blend(faces: Tensor, rng: Generator, crop: Crop) -> Tensor:
    """Return a morph of each face that the generator's blend has made, without its other steps."""
    draws, morphs = _numpy_generator(rng), []
    for face in faces:
        outline = _draw_outline(MorphRecipe(), draws)
        if crop.shape == "box":  # the face was stretched with its box
            outline = replace(outline, radius_x=outline.radius_x / BOX_ASPECT_RATIO)
        morphs.append(blending.blend(face, outline.mask(face, crop.scale), draws)[1])
    return torch.stack(morphs)


def _morph_pair(
    face: Tensor, crop_scale: float, recipe: MorphRecipe, rng: np.random.Generator
) -> Tensor:
    """Return the bona fide image, the morph and the face mask, as the 7 channels of one image."""
    if rng.random() < 0.5:
        face = face.flip(2)
    if rng.random() < 0.5:
        mask = _draw_outline(recipe, rng).mask(face, crop_scale)
        bona_fide, morph = blending.blend(
            face, mask, rng, square_feathering=recipe.square_feathering
        )
    else:
        bona_fide, morph = face, _zoom(face, crop_scale, rng)
    bona_fide, morph = blending.degraded(torch.stack([bona_fide, morph]), rng)

    if rng.random() < FREQUENCY_ARTEFACT_PROBABILITY:
        region = _draw_region(rng) if recipe.local_frequency_artefact else masks.EVERYTHING
        morph = morph.lerp(with_frequency_artefact(morph, rng), region.mask(face, crop_scale))

    margins = rng.uniform(*recipe.margins, 4).tolist()
    if recipe.centred:
        margins = margins[:2] * 2
    layers = torch.cat([bona_fide, morph, masks.FACE.mask(face, crop_scale)])
    return _window(layers, crop_scale, margins)


def _draw_outline(recipe: MorphRecipe, rng: np.random.Generator) -> masks.Ellipse:
    if rng.random() < recipe.region_share:
        outline = masks.FACE if rng.random() < 0.5 else masks.HEAD
    else:
        outline = masks.LOWER_FACE if rng.random() < 0.25 else masks.FACE
    return outline.jittered(rng)


def _zoom(face: Tensor, crop_scale: float, rng: np.random.Generator) -> Tensor:
    region = _draw_region(rng)
    x, y = masks.NOSE_TIP if rng.random() < 0.5 else (region.centre_x, region.centre_y)
    return blending.zoom(
        face,
        region.mask(face, crop_scale),
        centre=(2 * x / crop_scale, 2 * y / crop_scale),
        factor=rng.uniform(1, blending.MAX_ZOOM),
        ratio=float(rng.choice(blending.ZOOM_RATIOS)),
    )


def _draw_region(rng: np.random.Generator) -> masks.Ellipse:
    return REGIONS[rng.integers(len(REGIONS))].jittered(rng)


def _window(image: Tensor, crop_scale: float, margins: list[float]) -> Tensor:
    """Stretch the face to the image's size, with a margin at its left, top, right and bottom."""
    width, height = FACE_RIGHT - FACE_LEFT, FACE_BOTTOM - FACE_TOP
    left, right = FACE_LEFT - margins[0] * width, FACE_RIGHT + margins[2] * width
    top, bottom = FACE_TOP - margins[1] * height, FACE_BOTTOM + margins[3] * height
    across, down = (coordinates(image.shape[-1], image.device) + 1) / 2
    x, y = left + across * (right - left), top + down * (bottom - top)
    return sample_at(image, 2 * x / crop_scale, 2 * y / crop_scale)


def _numpy_generator(rng: Generator) -> np.random.Generator:
    return np.random.default_rng(int(torch.randint(2**62, (), generator=rng)))
