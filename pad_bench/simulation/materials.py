"""Shows how a face looks when it is made of, or seen through, something other than skin.

Each public function takes an aligned face, and returns the whole canvas in one material, with
random variations. `attacks.py` decides which region of the result is used.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pad_bench.simulation.canvas import (
    CANVAS_SIZE,
    EYE_DISTANCE,
    Layer,
    U,
    V,
    blur,
    clip01,
    ellipse,
    grain,
    grey,
    paint,
)

HIGHLIGHTS = [
    (0, -0.6, 0.5, 0.2),  # forehead
    (0, 0.4, 0.09, 0.3),  # nose
    (-0.6, 0.45, 0.22, 0.16),  # left cheek
    (0.6, 0.45, 0.22, 0.16),  # right cheek
    (0, 1.5, 0.2, 0.1),  # chin
]
"""The ellipses in which a glossy face reflects the light: u, v, half width and half height."""


def paper(face: Layer, rng: Generator) -> Layer:
    """Return the face as a print: blurred and faded, on tinted paper, with halftone dots."""
    ink = blur(face, rng.uniform(0.5, 1.2))
    ink = paint(ink, grey(ink), rng.uniform(0.1, 0.4))
    black = rng.uniform(0.08, 0.2)
    white = rng.uniform(0.85, 0.97) + rng.normal(0, 0.025, 3)
    faded = black + (white - black) * ink
    dots = _stripes(rng, 3.5, 5) * _stripes(rng, 3.5, 5)
    return clip01(faded + rng.uniform(0.02, 0.05) * dots + 0.01 * grain(rng, 2))


def screen(face: Layer, rng: Generator) -> Layer:
    """Return the face on a display: with high contrast, a blue cast, moiré and a reflection."""
    blurred = blur(face, rng.uniform(0.4, 1))
    gamma = rng.uniform(1, 1.35)
    brightness = rng.uniform(1.05, 1.25)
    blue_cast = 1 + rng.uniform(0.02, 0.09) * np.array([-1, 0, 1], np.float32)
    moire = 1 + rng.uniform(0.025, 0.07) * _stripes(rng, 4, 9)
    displayed = clip01(blurred**gamma * brightness * blue_cast * moire)
    glare = ellipse(rng.uniform(-1.2, 1.2), rng.uniform(-1.2, 1.2), 1.4, 0.9, feather=0.9)
    return paint(displayed, 1, rng.uniform(0.05, 0.25) * glare)


def silicone(face: Layer, rng: Generator) -> Layer:
    """Return the face in silicone: similar to skin, but without pores and more even in colour."""
    smooth = blur(face, rng.uniform(1.2, 2.2))
    colour = _skin_colour(face) * rng.uniform(0.95, 1.1)
    waxy = paint(smooth, colour, rng.uniform(0.15, 0.35))
    return _add_gloss(waxy, rng, strength=0.18)


def resin(face: Layer, rng: Generator) -> Layer:
    """Return the face in hard, shiny resin. It is painted in one colour, and keeps its shading."""
    skin_colour = _skin_colour(face)
    shading = grey(blur(face, rng.uniform(1, 2))) / (skin_colour.mean() + 0.01)
    colour = skin_colour * 0.5 + np.array([0.46, 0.38, 0.32]) * rng.uniform(0.8, 1.1)
    return _add_gloss(clip01(colour * (0.3 + 0.7 * shading)), rng, strength=0.45)


def clear_plastic(face: Layer, rng: Generator) -> Layer:
    """Return the face behind clear plastic, which distorts it and adds haze and highlights."""

    def displaced(indices: NDArray[np.int_]) -> NDArray[np.int_]:
        shift = rng.uniform(0.8, 1.6) * grain(rng, 16)[..., 0]
        return np.asarray((indices + shift).round().clip(0, CANVAS_SIZE - 1), int)

    rows, columns = np.indices((CANVAS_SIZE, CANVAS_SIZE))
    refracted = face[displaced(rows), displaced(columns)]
    hazy = paint(refracted, 0.85, rng.uniform(0.06, 0.18))
    return _add_gloss(hazy, rng, strength=0.5)


def foundation(face: Layer, rng: Generator) -> Layer:
    """Return the face with foundation make-up, which evens out the skin and shifts its tone."""
    evened = paint(face, blur(face, 2), rng.uniform(0.5, 0.9))
    tint = rng.uniform(1, 1.12) + rng.normal(0, 0.02, 3)
    return clip01(evened * tint)


def rouge(face: Layer, rng: Generator) -> Layer:
    """Return the face with a red tint, as of lipstick or blusher."""
    tint = np.array([rng.uniform(0.85, 1.1), rng.uniform(0.45, 0.75), rng.uniform(0.55, 0.9)])
    return clip01(face * tint)


def contour(face: Layer, rng: Generator) -> Layer:
    """Return the face with the dark make-up that is used to fake another bone structure."""
    return clip01(face * rng.uniform(0.55, 0.75) * np.array([1.05, 0.97, 0.92]))


def face_paint(face: Layer, rng: Generator) -> Layer:
    """Return the face with patches of two bold colours."""
    noise = grain(rng, rng.uniform(25, 45))
    # One colour covers the peaks of the noise, and the other covers its troughs.
    for height in (noise, -noise):
        colour = rng.random(3) * (0.5 + grey(face))
        patches = clip01(6 * (height - 0.3))
        face = paint(face, colour, rng.uniform(0.5, 0.9) * patches)
    return face


def glasses_frame(face: Layer, rng: Generator) -> Layer:
    """Return the dark, glossy plastic of novelty glasses. The face does not show through it."""
    colour = rng.uniform(0, 0.6, 3) ** 2
    return _add_gloss(clip01(np.zeros_like(face) + colour), rng, strength=0.3)


def _skin_colour(face: Layer) -> Layer:
    """Return the mean RGB colour of a strip across the cheeks and the nose."""
    strip = ((np.abs(U) < 0.8) & (np.abs(V - 0.5) < 0.2))[..., 0]
    return clip01(face[strip].mean(0))


def _stripes(rng: Generator, min_period: float, max_period: float) -> Layer:
    """Return a slightly bent sine wave in -1..1, in a random direction. Periods are in pixels."""
    angle = rng.uniform(0, np.pi)
    period = rng.uniform(min_period, max_period)
    bend = 0.03 * U * V
    distance = float(np.cos(angle)) * U + float(np.sin(angle)) * V + bend
    return np.asarray(np.sin(2 * np.pi * EYE_DISTANCE / period * distance), np.float32)


def _add_gloss(surface: Layer, rng: Generator, strength: float) -> Layer:
    """Return the surface with white highlights, whose opacity is at most `strength`."""
    shift = rng.uniform(-0.15, 0.15)
    highlights = []
    for u, v, half_width, half_height in HIGHLIGHTS:
        feather = min(half_width, half_height)
        spot = ellipse(u + shift, v, half_width, half_height, feather)
        highlights.append(rng.uniform(0.4, 1) * spot)
    return paint(surface, 1, strength * sum(highlights))
