"""Aligns a face by its five points, as ArcFace and the recognisers after it expect."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from pad_bench.api import Pixels
from pad_bench.preprocessing import mtcnn
from pad_bench.preprocessing.faces import find_faces

TEMPLATE_SIDE = 112
TEMPLATE = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)
"""InsightFace's positions of the eyes, the nose and the mouth's corners, as x + iy in pixels."""


def align_face(crop: Pixels, size: int = TEMPLATE_SIDE) -> Pixels | None:
    """Return the crop's face, rotated, scaled and shifted onto the template. None without one."""
    image = Image.fromarray(crop)
    faces = find_faces(image)
    if not faces:
        return None

    def distance_from_centre(face: mtcnn.Face) -> float:
        return float(np.linalg.norm(face.landmarks.mean(axis=0) - np.divide(image.size, 2)))

    points = min(faces, key=distance_from_centre).landmarks @ [1, 1j]
    return warp_to_template(image, points, size)


def warp_to_template(image: Image.Image, points: ArrayLike, size: int) -> Pixels:
    """Apply the similarity transform that takes the points closest to the template."""
    # With complex points, fitting a line fits a rotation, a scaling and a shift. The template
    # counts from the first pixel's centre, and Pillow from its corner.
    half_pixel = 0.5 + 0.5j
    template = TEMPLATE * size / TEMPLATE_SIDE + half_pixel
    scale, offset = np.polyfit(np.asarray(points, complex) + half_pixel, template, 1)

    # Pillow takes the inverse, from the aligned face to the image.
    scale, offset = 1 / scale, -offset / scale
    matrix = (scale.real, -scale.imag, offset.real, scale.imag, scale.real, offset.imag)
    aligned = image.transform(
        (size, size), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
    )
    return np.asarray(aligned)
