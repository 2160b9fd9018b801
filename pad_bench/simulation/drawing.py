"""Draws the demo set's faces. They show no real person."""

import numpy as np
from numpy.random import Generator

from pad_bench.api import Box
from pad_bench.simulation.camera import FACE_CENTRE, FACE_SIZE
from pad_bench.simulation.canvas import (
    EYE_DISTANCE,
    MOUTH,
    ORIGIN,
    Layer,
    Portrait,
    U,
    V,
    ellipse,
    grain,
    paint,
    pair,
    ramp,
    to_image,
)
from pad_bench.simulation.morph_dataset import Sitter
from pad_bench.simulation.morphing import Points

PALE, DARK = np.array([0.95, 0.78, 0.68]), np.array([0.40, 0.26, 0.19])
HAIR = np.array(
    [[0.08, 0.07, 0.07], [0.27, 0.17, 0.1], [0.7, 0.56, 0.33], [0.5, 0.22, 0.1], [0.6, 0.6, 0.6]]
)
IRISES = np.array([[0.3, 0.18, 0.09], [0.25, 0.42, 0.58], [0.3, 0.42, 0.25], [0.14, 0.09, 0.06]])


def drawn_portraits(count: int) -> list[Portrait]:
    return [Portrait(sitter.subject, np.asarray(sitter.load())) for sitter in drawn_sitters(count)]


def drawn_sitters(count: int) -> list[Sitter]:
    width, height = FACE_SIZE
    box = Box(FACE_CENTRE.real - width / 2, FACE_CENTRE.imag - height / 2, width, height)
    sitters = []
    for index in range(count):
        layer, outlines = _draw(np.random.default_rng(index))
        landmarks = np.concatenate(outlines) * EYE_DISTANCE + complex(*ORIGIN)
        sitters.append(Sitter(f"{index:03}", to_image(layer).copy, box, landmarks))
    return sitters


def _outline(u: float, v: float, width: float, height: float, points: int = 8) -> Points:
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.asarray(complex(u, v) + width * np.cos(angles) + 1j * height * np.sin(angles))


def _draw(rng: Generator) -> tuple[Layer, list[Points]]:
    """A face, and landmarks along its features."""
    tone = PALE + rng.random() * (DARK - PALE) + rng.normal(0, 0.012, 3)
    hair_colour = rng.choice(HAIR)
    hair = hair_colour * (1 + 0.14 * grain(rng, 2.5) + 0.1 * grain(rng, 14))
    width, chin = rng.uniform(1.05, 1.2), rng.uniform(1.7, 1.9)

    image = ramp(rng.uniform(0.45, 0.8) + rng.normal(0, 0.05, 3) + 0.04 * grain(rng, 70))
    length = rng.choice([1.25, 1.4, 2.1])
    image = paint(image, hair, ellipse(0, length - 1.65, width + 0.22, length, 0.08))
    image = paint(
        image, rng.uniform(0.1, 0.8, 3) + 0.02 * grain(rng, 3), ellipse(0, 3.3, 2.3, 1.15)
    )
    image = paint(image, tone * (0.45 + 0.14 * V), ellipse(0, 1.7, 0.68, 1))
    image = paint(image, tone * 0.82, pair(width, 0.3, 0.15, 0.32))
    image = paint(image, _skin(rng, tone, width), ellipse(0, chin - 1.55, width, 1.55))
    fringe = ramp((rng.uniform(-1.1, -0.8) + 0.4 * U**2 + rng.normal(0, 0.1) * U - V) / 0.08)
    image = paint(image, hair, fringe * ellipse(0, -0.4, width + 0.2, 1.25, 0.08))
    image, eyes = _eyes(image, rng, tone, hair_colour)
    image, nose_and_mouth = _nose_and_mouth(image, rng, tone)
    return image, [_outline(0, chin - 1.55, width, 1.55, 24), *eyes, *nose_and_mouth]


def _skin(rng: Generator, tone: Layer, width: float) -> Layer:
    """Shaded like a rounded solid, with blotches and pores."""
    shading = (
        1
        - 0.26 * (U / width) ** 4
        - 0.06 * (V - 0.2) ** 2
        + 0.07 * pair(0.55, 0.5, 0.4, 0.35, 0.35)
    )
    shading -= 0.16 * pair(0.48, -0.03, 0.42, 0.3, 0.25)
    skin = ramp(tone * (shading + 0.014 * grain(rng, 12) + 0.028 * grain(rng, 2)))
    return paint(
        skin, tone * [1, 0.72, 0.72], rng.uniform(0.1, 0.4) * pair(0.62, 0.6, 0.42, 0.36, 0.35)
    )


def _eyes(image: Layer, rng: Generator, tone: Layer, hair: Layer) -> tuple[Layer, list[Points]]:
    opening, brow = rng.uniform(0.085, 0.115), rng.uniform(-0.34, -0.25)
    eyes = pair(0.5, 0, 0.23, opening, 0.02)
    image = paint(image, tone * 0.25, pair(0.5, -0.02, 0.255, opening + 0.015))
    image = paint(image, [0.88, 0.86, 0.83], eyes)
    image = paint(image, rng.choice(IRISES), eyes * pair(0.5, -0.01, 0.11, 0.11, 0.02))
    image = paint(image, 0.03, pair(0.5, -0.01, 0.052, 0.052, 0.02))
    for side in (-0.5, 0.5):
        image = paint(image, 1, ellipse(side - 0.035, -0.04, 0.028, 0.028, 0.02))
    arch = pair(0.52, brow, 0.33, 0.12) * (
        1 - pair(0.52, brow + rng.uniform(0.07, 0.11), 0.4, 0.12)
    )
    outlines = [_outline(side, 0, 0.23, opening) for side in (-0.5, 0.5)]
    outlines += [_outline(side, brow, 0.33, 0.12)[4:] for side in (-0.52, 0.52)]
    return paint(image, hair * 0.6, arch * (0.85 + 0.15 * grain(rng, 2))), outlines


def _nose_and_mouth(image: Layer, rng: Generator, tone: Layer) -> tuple[Layer, list[Points]]:
    nose, mouth, lip = rng.uniform(0.2, 0.3), rng.uniform(0.36, 0.48), rng.uniform(0.11, 0.17)
    image = paint(image, tone * 0.62, 0.45 * pair(nose * 0.75, 0.48, 0.12, 0.36, 0.14))
    image = paint(image, tone * 0.55, 0.7 * ellipse(0, 0.72, nose + 0.05, 0.12, 0.09))
    image = paint(image, tone * 1.08, 0.8 * ellipse(0, 0.48, 0.14, 0.3, 0.13))
    image = paint(image, tone * 0.25, pair(nose * 0.5, 0.71, 0.07, 0.04))
    lips = tone * [0.88, 0.58, 0.62] * (1 + 0.05 * grain(rng, 2) + 0.6 * (V - MOUTH))
    image = paint(image, lips, ellipse(0, MOUTH + 0.02, mouth, lip, 0.04))
    parting = ramp(1.3 - np.abs(V - MOUTH - 0.02 + rng.uniform(0, 0.25) * U**2) / 0.018)
    outlines = [_outline(0, 0.72, nose + 0.05, 0.12), _outline(0, MOUTH + 0.02, mouth, lip, 12)]
    return paint(image, tone * 0.25, parting * ellipse(0, MOUTH, mouth + 0.02, 0.2)), outlines
