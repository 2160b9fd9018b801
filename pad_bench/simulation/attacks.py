"""Simulated versions of SiW-Mv2's 14 species. Each lays a few materials over regions of a face."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pad_bench.simulation import materials
from pad_bench.simulation.canvas import (
    MOUTH_V,
    Layer,
    V,
    clip01,
    ellipse,
    ellipse_pair,
    paint,
    rectangle,
)

# Each region is a mask. `np.maximum(a, b)` joins two regions, and `a * (1 - b)` cuts b out of a.
WHOLE_CANVAS = clip01(np.ones_like(V))
EYE_HOLES = ellipse_pair(0.5, 0, 0.27, 0.15)
FACE = ellipse(0, 0.35, 1.08, 1.42)
FACE_WITHOUT_EYES = FACE * (1 - EYE_HOLES)
UPPER_FACE_WITHOUT_EYES = FACE_WITHOUT_EYES * clip01((0.88 - V) / 0.03)
HEAD_AND_NECK = np.maximum(ellipse(0, 0.25, 1.2, 1.62, 0.1), ellipse(0, 1.7, 0.68, 1, 0.1))

SKIN = ellipse(0, 0.35, 1.1, 1.45, 0.25) * (1 - ellipse_pair(0.5, -0.08, 0.38, 0.3, 0.12))
LIPS = ellipse(0, MOUTH_V + 0.02, 0.45, 0.17, 0.06)
EYELIDS = ellipse_pair(0.52, -0.08, 0.34, 0.2, 0.12) * (1 - ellipse_pair(0.5, 0.01, 0.23, 0.1))
CHEEKS = ellipse_pair(0.66, 0.55, 0.35, 0.28, 0.3)
CHEEK_HOLLOWS = ellipse_pair(0.78, 0.85, 0.26, 0.45, 0.25)
NOSE_SIDES = ellipse_pair(0.2, 0.35, 0.1, 0.4, 0.1)
CONTOUR_AREAS = np.maximum(np.maximum(CHEEK_HOLLOWS, NOSE_SIDES), EYELIDS)
ROUGE_AREAS = clip01(LIPS + EYELIDS + 0.4 * CHEEKS)

EYE_STRIP = rectangle(-0.03, 1, 0.36)
MOUTH_STRIP = rectangle(MOUTH_V, 0.68, 0.33)
LENSES = ellipse_pair(0.52, 0, 0.42, 0.34)
RIMS = np.maximum(ellipse_pair(0.52, 0, 0.5, 0.42), rectangle(-0.08, 1.12, 0.04)) * (1 - LENSES)
PAPER_GLASSES = ellipse_pair(0.52, 0, 0.56, 0.46) * (1 - EYE_HOLES)

Material = Callable[[Layer, Generator], Layer]
"""A function of `materials`. It takes a face, and returns the whole canvas in that material."""


class Attack(NamedTuple):
    """The recipe for one simulated species."""

    category: str
    layers: list[tuple[Material, Layer]]
    """Each material with the region that it covers, from the skin outwards."""

    def apply(self, face: Layer, rng: Generator) -> Layer:
        """Return the face with the attack on it. Pixels outside the regions do not change."""
        for material, region in self.layers:
            face = paint(face, material(face, rng), region)
        return face


ATTACKS = {
    "funny-eye": Attack("covering", [(materials.paper, LENSES), (materials.glasses_frame, RIMS)]),
    "partial-eye": Attack("covering", [(materials.paper, EYE_STRIP)]),
    "partial-mouth": Attack("covering", [(materials.paper, MOUTH_STRIP)]),
    "paper-glasses": Attack("covering", [(materials.paper, PAPER_GLASSES)]),
    "obfuscation": Attack("makeup", [(materials.face_paint, FACE_WITHOUT_EYES)]),
    "impersonation": Attack(
        "makeup", [(materials.foundation, SKIN), (materials.contour, CONTOUR_AREAS)]
    ),
    "cosmetic": Attack("makeup", [(materials.foundation, SKIN), (materials.rouge, ROUGE_AREAS)]),
    "half-mask": Attack("3d", [(materials.resin, UPPER_FACE_WITHOUT_EYES)]),
    "silicone": Attack("3d", [(materials.silicone, HEAD_AND_NECK * (1 - EYE_HOLES))]),
    "transparent-mask": Attack("3d", [(materials.clear_plastic, FACE_WITHOUT_EYES)]),
    "paper-mask": Attack("3d", [(materials.paper, FACE_WITHOUT_EYES)]),
    "mannequin": Attack("3d", [(materials.resin, HEAD_AND_NECK)]),
    "replay": Attack("2d", [(materials.screen, WHOLE_CANVAS)]),
    "print": Attack("2d", [(materials.paper, WHOLE_CANVAS)]),
}
"""The recipe of each species, by its name."""
