"""Landmark morphs: two faces warped to their mean shape, triangle by triangle, and blended."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from scipy.spatial import Delaunay

from pad_bench.api import Box

Points = NDArray[np.complex128]
"""Landmarks as x + iy, in pixels."""


@dataclass(frozen=True)
class Marked:
    image: Image.Image
    landmarks: Points
    face: Box


def morphs(first: Marked, second: Marked) -> dict[str, Image.Image]:
    """Each species, in the first portrait's frame."""
    full = _blend(first, second)
    inner = Image.new("L", full.size)
    x, y, width, height = first.face
    outline = x + 0.12 * width, y + 0.2 * height, x + 0.88 * width, y + 0.93 * height
    ImageDraw.Draw(inner).ellipse(outline, fill=255)
    feathered = inner.filter(ImageFilter.GaussianBlur(0.03 * width))
    return {
        "full-frame": full,
        "spliced": Image.composite(full, first.image, feathered),
        "sharpened": full.filter(ImageFilter.UnsharpMask(radius=1, percent=70, threshold=0)),
    }


def _blend(first: Marked, second: Marked) -> Image.Image:
    # In complex numbers a similarity is a line: second's point = step * first's point + corner.
    step, corner = np.polyfit(first.landmarks, second.landmarks, 1)
    width, height = first.image.size
    frame = np.add.outer(np.linspace(0, width, 5), 1j * np.linspace(0, height, 5))
    border = np.concatenate([frame[0], frame[-1], frame[1:-1, 0], frame[1:-1, -1]])
    mean = (first.landmarks + (second.landmarks - corner) / step) / 2
    target = np.append(mean, border)
    one = warp(first.image, np.append(first.landmarks, border), target, first.image.size)

    source = np.append(second.landmarks, step * border + corner)
    image = second.image
    if abs(step) > 1.5:  # a bilinear warp does not average when it shrinks this much
        size = round(image.width / abs(step)), round(image.height / abs(step))
        image, source = image.resize(size, Image.Resampling.LANCZOS), source / abs(step)
    return Image.blend(one, warp(image, source, target, first.image.size), 0.5)


def warp(image: Image.Image, source: Points, target: Points, size: tuple[int, int]) -> Image.Image:
    """Move each source point to its target, and the Delaunay triangles between them with it."""
    beyond = [-source.real, -source.imag, source.real - image.width, source.imag - image.height]
    margin = int(max(np.max(beyond), 0)) + 4
    padded = Image.fromarray(np.pad(np.asarray(image), [(margin,) * 2] * 2 + [(0, 0)], "edge"))
    old, new = (np.stack([p.real, p.imag], 1) for p in (source + complex(margin, margin), target))
    warped = Image.new("RGB", size)
    for triangle in Delaunay(new).simplices:
        left, top = np.floor(new[triangle].min(0)).astype(int).tolist()
        corners = new[triangle] - (left, top)
        width, height = (np.ceil(corners.max(0)).astype(int) + 1).tolist()
        if abs(np.linalg.det(homogeneous := np.c_[corners, np.ones(3)])) < 1e-6:
            continue  # it has no area
        # By pixel centres. A drawn polygon takes in pixels beside a sliver, which map far away.
        weights = np.linalg.inv(homogeneous)
        x, y = np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5
        inside = np.all([a * x + 1e-9 >= -(b * y + c) for a, b, c in weights.T], axis=0)
        matrix = (weights @ old[triangle]).T.ravel().tolist()
        patch = padded.transform(
            (width, height), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        warped.paste(patch, (left, top), Image.fromarray(inside))
    return warped
