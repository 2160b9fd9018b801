"""Draws the faces of the demo datasets from ellipses and noise. They show no real person.

Positions and sizes are in eye distances, as `canvas.py` explains. Colours are RGB in 0..1.
"""

import io

import numpy as np
from numpy.random import Generator
from PIL import Image

from pad_bench.api import Box
from pad_bench.simulation.camera import CAMERAS, FACE_CENTRE, FACE_SIZE
from pad_bench.simulation.canvas import (
    EYE_DISTANCE,
    MOUTH_V,
    ORIGIN,
    AlignedPortrait,
    Layer,
    U,
    V,
    clip01,
    ellipse,
    ellipse_pair,
    grain,
    paint,
    to_image,
)
from pad_bench.simulation.morph_dataset import SourcePortrait
from pad_bench.simulation.morphing import Points

PALE_SKIN = np.array([0.95, 0.78, 0.68])
DARK_SKIN = np.array([0.40, 0.26, 0.19])
HAIR_COLOURS = np.array(
    [[0.08, 0.07, 0.07], [0.27, 0.17, 0.1], [0.7, 0.56, 0.33], [0.5, 0.22, 0.1], [0.6, 0.6, 0.6]]
)
IRIS_COLOURS = np.array(
    [[0.3, 0.18, 0.09], [0.25, 0.42, 0.58], [0.3, 0.42, 0.25], [0.14, 0.09, 0.06]]
)
FACE_HALF_HEIGHT = 1.55


def drawn_portraits(count: int) -> list[AlignedPortrait]:
    """Return the faces of `count` drawn people, as the input for simulated attacks."""
    return [
        AlignedPortrait(portrait.subject, np.asarray(portrait.load()))
        for portrait in drawn_source_portraits(count)
    ]


def drawn_source_portraits(count: int) -> list[SourcePortrait]:
    """Return the faces of `count` drawn people with their landmarks, as the input for morphs.

    A face depends only on its index, so a larger count gives the same people and some more.
    """
    width, height = FACE_SIZE
    box = Box(FACE_CENTRE.real - width / 2, FACE_CENTRE.imag - height / 2, width, height)
    portraits = []
    for index in range(count):
        layer, outlines = _draw_person(np.random.default_rng(index))
        landmarks = np.concatenate(outlines) * EYE_DISTANCE + complex(*ORIGIN)
        image = to_image(layer)
        portraits.append(
            SourcePortrait(subject=f"{index:03}", load=image.copy, face=box, landmarks=landmarks)
        )
    return portraits


def drawn_live_photos(count: int) -> list[SourcePortrait]:
    """Return a second photo of each of the drawn people, for their documents to meet.

    It has another smile, other clothes and another background, and is taken by a simulated phone.
    """
    photos = []
    for index in range(count):
        occasion = np.random.default_rng([index, 1])
        layer, _ = _draw_person(np.random.default_rng(index), occasion)
        jpeg, box = CAMERAS["phone"].capture(layer, occasion)
        image = Image.open(io.BytesIO(jpeg)).convert("RGB")
        photos.append(SourcePortrait(f"{index:03}", image.copy, box, landmarks=None))
    return photos


def _outline(u: float, v: float, half_width: float, half_height: float, count: int = 8) -> Points:
    """Return points around an ellipse as u + iv, clockwise from its rightmost point."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.asarray(
        complex(u, v) + half_width * np.cos(angles) + 1j * half_height * np.sin(angles)
    )


def _draw_person(rng: Generator, occasion: Generator | None = None) -> tuple[Layer, list[Points]]:
    """Draw a random person from back to front. Return the image, and each feature's outline.

    `occasion` changes what differs between two photos of the person that `rng` gives.
    """
    skin_tone = PALE_SKIN + rng.random() * (DARK_SKIN - PALE_SKIN) + rng.normal(0, 0.012, 3)
    hair_colour = rng.choice(HAIR_COLOURS)
    hair = hair_colour * (1 + 0.14 * grain(rng, 2.5) + 0.1 * grain(rng, 14))
    half_width = rng.uniform(1.05, 1.2)
    chin_v = rng.uniform(1.7, 1.9)
    centre_v = chin_v - FACE_HALF_HEIGHT

    background = clip01(rng.uniform(0.45, 0.8) + rng.normal(0, 0.05, 3) + 0.04 * grain(rng, 70))
    if occasion:
        background = clip01(occasion.uniform(0.4, 0.8, 3) + 0.08 * grain(occasion, 40))
    hair_half_height = rng.choice([1.25, 1.4, 2.1])
    back_hair = ellipse(0, hair_half_height - 1.65, half_width + 0.22, hair_half_height, 0.08)
    image = paint(background, hair, back_hair)

    cloth = rng.uniform(0.1, 0.8, 3) + 0.02 * grain(rng, 3)
    if occasion:
        cloth = occasion.uniform(0.1, 0.8, 3) + 0.02 * grain(occasion, 3)
    shoulders = ellipse(0, 3.3, 2.3, 1.15)
    neck = ellipse(0, 1.7, 0.68, 1)
    ears = ellipse_pair(half_width, 0.3, 0.15, 0.32)
    face = ellipse(0, centre_v, half_width, FACE_HALF_HEIGHT)
    image = paint(image, cloth, shoulders)
    image = paint(image, skin_tone * (0.45 + 0.14 * V), neck)
    image = paint(image, skin_tone * 0.82, ears)
    image = paint(image, _skin_texture(rng, skin_tone, half_width), face)

    hairline_v = rng.uniform(-1.1, -0.8) + 0.4 * U**2 + rng.normal(0, 0.1) * U
    above_hairline = clip01((hairline_v - V) / 0.08)
    image = paint(image, hair, above_hairline * ellipse(0, -0.4, half_width + 0.2, 1.25, 0.08))

    image, eye_outlines = _draw_eyes_and_brows(image, rng, skin_tone, hair_colour)
    image, nose_and_mouth_outlines = _draw_nose_and_mouth(image, rng, skin_tone, occasion)
    face_outline = _outline(0, centre_v, half_width, FACE_HALF_HEIGHT, count=24)
    return image, [face_outline, *eye_outlines, *nose_and_mouth_outlines]


def _skin_texture(rng: Generator, skin_tone: Layer, half_width: float) -> Layer:
    """Return skin that is shaded like a rounded head, with blotches, pores and red cheeks."""
    roundness = 1 - 0.26 * (U / half_width) ** 4 - 0.06 * (V - 0.2) ** 2
    cheekbones = ellipse_pair(0.55, 0.5, 0.4, 0.35, 0.35)
    eye_sockets = ellipse_pair(0.48, -0.03, 0.42, 0.3, 0.25)
    shading = roundness + 0.07 * cheekbones - 0.16 * eye_sockets
    blotches = 0.014 * grain(rng, 12)
    pores = 0.028 * grain(rng, 2)
    skin = clip01(skin_tone * (shading + blotches + pores))
    cheeks = ellipse_pair(0.62, 0.6, 0.42, 0.36, 0.35)
    return paint(skin, skin_tone * [1, 0.72, 0.72], rng.uniform(0.1, 0.4) * cheeks)


def _draw_eyes_and_brows(
    image: Layer, rng: Generator, skin_tone: Layer, hair_colour: Layer
) -> tuple[Layer, list[Points]]:
    """Return the image with eyes and eyebrows, and the outline of each."""
    eye_half_height = rng.uniform(0.085, 0.115)
    brow_v = rng.uniform(-0.34, -0.25)

    lashes = ellipse_pair(0.5, -0.02, 0.255, eye_half_height + 0.015)
    whites = ellipse_pair(0.5, 0, 0.23, eye_half_height, 0.02)
    irises = whites * ellipse_pair(0.5, -0.01, 0.11, 0.11, 0.02)
    pupils = ellipse_pair(0.5, -0.01, 0.052, 0.052, 0.02)
    image = paint(image, skin_tone * 0.25, lashes)
    image = paint(image, [0.88, 0.86, 0.83], whites)
    image = paint(image, rng.choice(IRIS_COLOURS), irises)
    image = paint(image, 0.03, pupils)
    for eye_u in (-0.5, 0.5):
        glint = ellipse(eye_u - 0.035, -0.04, 0.028, 0.028, 0.02)
        image = paint(image, 1, glint)

    # A brow is the arch that is left of an ellipse when a lower one is cut out of it.
    brow_thickness = rng.uniform(0.07, 0.11)
    below_brows = ellipse_pair(0.52, brow_v + brow_thickness, 0.4, 0.12)
    brows = ellipse_pair(0.52, brow_v, 0.33, 0.12) * (1 - below_brows)
    image = paint(image, hair_colour * 0.6, brows * (0.85 + 0.15 * grain(rng, 2)))

    outlines = [_outline(eye_u, 0, 0.23, eye_half_height) for eye_u in (-0.5, 0.5)]
    for brow_u in (-0.52, 0.52):
        upper_half = _outline(brow_u, brow_v, 0.33, 0.12)[4:]
        outlines.append(upper_half)
    return image, outlines


def _draw_nose_and_mouth(
    image: Layer, rng: Generator, skin_tone: Layer, occasion: Generator | None
) -> tuple[Layer, list[Points]]:
    """Return the image with a nose and a mouth, and the outline of each."""
    nose_half_width = rng.uniform(0.2, 0.3)
    mouth_half_width = rng.uniform(0.36, 0.48)
    mouth_half_height = rng.uniform(0.11, 0.17)

    nose_sides = ellipse_pair(nose_half_width * 0.75, 0.48, 0.12, 0.36, 0.14)
    nose_base = ellipse(0, 0.72, nose_half_width + 0.05, 0.12, 0.09)
    nose_ridge = ellipse(0, 0.48, 0.14, 0.3, 0.13)
    nostrils = ellipse_pair(nose_half_width * 0.5, 0.71, 0.07, 0.04)
    image = paint(image, skin_tone * 0.62, 0.45 * nose_sides)
    image = paint(image, skin_tone * 0.55, 0.7 * nose_base)
    image = paint(image, skin_tone * 1.08, 0.8 * nose_ridge)
    image = paint(image, skin_tone * 0.25, nostrils)

    lip_colour = skin_tone * [0.88, 0.58, 0.62] * (1 + 0.05 * grain(rng, 2) + 0.6 * (V - MOUTH_V))
    lips = ellipse(0, MOUTH_V + 0.02, mouth_half_width, mouth_half_height, 0.04)
    image = paint(image, lip_colour, lips)
    smile = (occasion or rng).uniform(0, 0.25)
    parabola = clip01(1.3 - np.abs(V - MOUTH_V - 0.02 + smile * U**2) / 0.018)
    line_between_lips = parabola * ellipse(0, MOUTH_V, mouth_half_width + 0.02, 0.2)
    image = paint(image, skin_tone * 0.25, line_between_lips)

    nose_outline = _outline(0, 0.72, nose_half_width + 0.05, 0.12)
    mouth_outline = _outline(0, MOUTH_V + 0.02, mouth_half_width, mouth_half_height, count=12)
    return image, [nose_outline, mouth_outline]
