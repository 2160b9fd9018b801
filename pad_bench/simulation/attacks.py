"""Counterparts of SiW-Mv2's 14 species, each a few materials laid over regions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pad_bench.simulation import materials
from pad_bench.simulation.canvas import MOUTH, Layer, V, band, ellipse, paint, pair, ramp

EVERYTHING = ramp(np.ones_like(V))
EYE_HOLES = pair(0.5, 0, 0.27, 0.15)
LIPS = ellipse(0, MOUTH + 0.02, 0.45, 0.17, 0.06)
FACE = ellipse(0, 0.35, 1.08, 1.42)
MASK = FACE * (1 - EYE_HOLES)
HEAD = np.maximum(ellipse(0, 0.25, 1.2, 1.62, 0.1), ellipse(0, 1.7, 0.68, 1, 0.1))
SKIN = ellipse(0, 0.35, 1.1, 1.45, 0.25) * (1 - pair(0.5, -0.08, 0.38, 0.3, 0.12))
LIDS = pair(0.52, -0.08, 0.34, 0.2, 0.12) * (1 - pair(0.5, 0.01, 0.23, 0.1))
CHEEKS = pair(0.66, 0.55, 0.35, 0.28, 0.3)
HOLLOWS = np.maximum(pair(0.78, 0.85, 0.26, 0.45, 0.25), pair(0.2, 0.35, 0.1, 0.4, 0.1))
LENSES = pair(0.52, 0, 0.42, 0.34)
RIMS = np.maximum(pair(0.52, 0, 0.5, 0.42), band(-0.08, 1.12, 0.04)) * (1 - LENSES)


class Attack(NamedTuple):
    category: str
    layers: list[tuple[Callable[[Layer, Generator], Layer], Layer]]
    """Each material with its region, from the skin outwards."""

    def apply(self, face: Layer, rng: Generator) -> Layer:
        """Pixels outside the regions stay exactly as they are."""
        for material, region in self.layers:
            face = paint(face, material(face, rng), region)
        return face


ATTACKS = {
    "funny-eye": Attack("covering", [(materials.paper, LENSES), (materials.frame, RIMS)]),
    "partial-eye": Attack("covering", [(materials.paper, band(-0.03, 1, 0.36))]),
    "partial-mouth": Attack("covering", [(materials.paper, band(MOUTH, 0.68, 0.33))]),
    "paper-glasses": Attack(
        "covering", [(materials.paper, pair(0.52, 0, 0.56, 0.46) * (1 - EYE_HOLES))]
    ),
    "obfuscation": Attack("makeup", [(materials.face_paint, MASK)]),
    "impersonation": Attack(
        "makeup", [(materials.foundation, SKIN), (materials.contour, np.maximum(HOLLOWS, LIDS))]
    ),
    "cosmetic": Attack(
        "makeup",
        [(materials.foundation, SKIN), (materials.rouge, ramp(LIPS + LIDS + 0.4 * CHEEKS))],
    ),
    "half-mask": Attack("3d", [(materials.resin, MASK * ramp((0.88 - V) / 0.03))]),
    "silicone": Attack("3d", [(materials.silicone, HEAD * (1 - EYE_HOLES))]),
    "transparent-mask": Attack("3d", [(materials.clear_plastic, MASK)]),
    "paper-mask": Attack("3d", [(materials.paper, MASK)]),
    "mannequin": Attack("3d", [(materials.resin, HEAD)]),
    "replay": Attack("2d", [(materials.screen, EVERYTHING)]),
    "print": Attack("2d", [(materials.paper, EVERYTHING)]),
}
