"""How a face looks when it is made of, or seen through, something other than skin."""

import numpy as np
from numpy.random import Generator

from pad_bench.simulation.canvas import (
    EYE_DISTANCE,
    SIZE,
    Layer,
    U,
    V,
    blur,
    ellipse,
    grain,
    grey,
    paint,
    ramp,
)


def paper(face: Layer, rng: Generator) -> Layer:
    """A print: soft, with a narrow gamut, tinted stock and a halftone."""
    ink = blur(face, rng.uniform(0.5, 1.2))
    ink = paint(ink, grey(ink), rng.uniform(0.1, 0.4))
    black, white = rng.uniform(0.08, 0.2), rng.uniform(0.85, 0.97) + rng.normal(0, 0.025, 3)
    dots = _stripes(rng, 3.5, 5) * _stripes(rng, 3.5, 5)
    return ramp(
        black + (white - black) * ink + rng.uniform(0.02, 0.05) * dots + 0.01 * grain(rng, 2)
    )


def screen(face: Layer, rng: Generator) -> Layer:
    """A display: hard contrast, a cold cast, moiré and a reflection."""
    lit = blur(face, rng.uniform(0.4, 1)) ** rng.uniform(1, 1.35) * rng.uniform(1.05, 1.25)
    cast = 1 + rng.uniform(0.02, 0.09) * np.array([-1, 0, 1], np.float32)
    moire = 1 + rng.uniform(0.025, 0.07) * _stripes(rng, 4, 9)
    glare = ellipse(rng.uniform(-1.2, 1.2), rng.uniform(-1.2, 1.2), 1.4, 0.9, 0.9)
    return paint(ramp(lit * cast * moire), 1, rng.uniform(0.05, 0.25) * glare)


def silicone(face: Layer, rng: Generator) -> Layer:
    """Close to skin, but without its pores and variety of colour."""
    smooth = blur(face, rng.uniform(1.2, 2.2))
    waxy = paint(smooth, _complexion(face) * rng.uniform(0.95, 1.1), rng.uniform(0.15, 0.35))
    return _gloss(waxy, rng, 0.18)


def resin(face: Layer, rng: Generator) -> Layer:
    """Hard and shiny, in one painted colour."""
    relief = grey(blur(face, rng.uniform(1, 2))) / (_complexion(face).mean() + 0.01)
    colour = _complexion(face) * 0.5 + np.array([0.46, 0.38, 0.32]) * rng.uniform(0.8, 1.1)
    return _gloss(ramp(colour * (0.3 + 0.7 * relief)), rng, 0.45)


def clear_plastic(face: Layer, rng: Generator) -> Layer:
    """Refracts, hazes and glints."""
    rows, columns = (
        (axis + rng.uniform(0.8, 1.6) * grain(rng, 16)[..., 0])
        .round()
        .clip(0, SIZE - 1)
        .astype(int)
        for axis in np.indices((SIZE, SIZE))
    )
    return _gloss(paint(face[rows, columns], 0.85, rng.uniform(0.06, 0.18)), rng, 0.5)


def foundation(face: Layer, rng: Generator) -> Layer:
    """Evens the skin and shifts its tone."""
    even = paint(face, blur(face, 2), rng.uniform(0.5, 0.9))
    return ramp(even * (rng.uniform(1, 1.12) + rng.normal(0, 0.02, 3)))


def rouge(face: Layer, rng: Generator) -> Layer:
    tint = np.array([rng.uniform(0.85, 1.1), rng.uniform(0.45, 0.75), rng.uniform(0.55, 0.9)])
    return ramp(face * tint)


def contour(face: Layer, rng: Generator) -> Layer:
    """Dark make-up that fakes another bone structure."""
    return ramp(face * rng.uniform(0.55, 0.75) * np.array([1.05, 0.97, 0.92]))


def face_paint(face: Layer, rng: Generator) -> Layer:
    """Patches of two bold colours."""
    patches = grain(rng, rng.uniform(25, 45))
    for side in (patches, -patches):
        colour = rng.random(3) * (0.5 + grey(face))
        face = paint(face, colour, rng.uniform(0.5, 0.9) * ramp(6 * (side - 0.3)))
    return face


def frame(face: Layer, rng: Generator) -> Layer:
    """The plastic of novelty glasses."""
    return _gloss(ramp(np.zeros_like(face) + rng.uniform(0, 0.6, 3) ** 2), rng, 0.3)


def _complexion(face: Layer) -> Layer:
    cheeks = ((np.abs(U) < 0.8) & (np.abs(V - 0.5) < 0.2))[..., 0]
    return ramp(face[cheeks].mean(0))


def _stripes(rng: Generator, shortest: float, longest: float) -> Layer:
    """A slightly bent wave in -1..1 in any direction, with a period in this range of pixels."""
    angle, period = rng.uniform(0, np.pi), rng.uniform(shortest, longest)
    along = float(np.cos(angle)) * U + float(np.sin(angle)) * V + 0.03 * U * V
    return np.asarray(np.sin(2 * np.pi * EYE_DISTANCE / period * along), np.float32)


def _gloss(surface: Layer, rng: Generator, strength: float) -> Layer:
    """Highlights where a face bulges: the forehead, the nose, the cheeks and the chin."""
    shift = rng.uniform(-0.15, 0.15)
    bulges = [
        (0, -0.6, 0.5, 0.2),
        (0, 0.4, 0.09, 0.3),
        (-0.6, 0.45, 0.22, 0.16),
        (0.6, 0.45, 0.22, 0.16),
        (0, 1.5, 0.2, 0.1),
    ]
    shine = sum(
        rng.uniform(0.4, 1) * ellipse(u + shift, v, w, h, min(w, h)) for u, v, w, h in bulges
    )
    return paint(surface, 1, strength * shine)
