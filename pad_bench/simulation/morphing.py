"""Morphs two faces: it warps both to their mean shape, triangle by triangle, and blends them."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy  # which loads each of its slow subpackages on first use
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from pad_bench.api import Box

Points: TypeAlias = NDArray[np.complex128]
"""An array of points as x + iy, in pixels unless stated otherwise."""

BORDER_POINTS_PER_SIDE = 5
MAX_SHRINK_IN_WARP = 1.5
"""The shrink factor above which an image is resized before the warp, to avoid aliasing."""
MIN_TRIANGLE_DETERMINANT = 1e-6
"""The determinant (twice the area in pixels) below which a triangle is skipped as empty."""
EDGE_TOLERANCE = 1e-9
"""The allowance for rounding, so that a pixel on the edge between two triangles is not left out."""


@dataclass(frozen=True)
class LandmarkedImage:
    """An image with the landmarks and the box of its face."""

    image: Image.Image
    landmarks: Points
    face: Box


def morphs(first: LandmarkedImage, second: LandmarkedImage) -> dict[str, Image.Image]:
    """Return one morph of each species, by name. Each has the first image's size and framing."""
    blend = _blend(first, second)
    return {
        "full-frame": blend,
        "spliced": Image.composite(blend, first.image, _inner_face_mask(first)),
        "sharpened": blend.filter(ImageFilter.UnsharpMask(radius=1, percent=70, threshold=0)),
    }


def _inner_face_mask(portrait: LandmarkedImage) -> Image.Image:
    """Return the mask of a feathered ellipse inside the face box."""
    x, y, width, height = portrait.face
    bounds = (x + 0.12 * width, y + 0.2 * height, x + 0.88 * width, y + 0.93 * height)
    mask = Image.new("L", portrait.image.size)
    ImageDraw.Draw(mask).ellipse(bounds, fill=255)
    return mask.filter(ImageFilter.GaussianBlur(0.03 * width))


def _blend(first: LandmarkedImage, second: LandmarkedImage) -> Image.Image:
    """Warp both images to the mean of their landmarks, and return the average of the two."""
    # With complex points, fitting a line fits a rotation, a scaling and a shift:
    # point in the second image = scale * point in the first image + offset.
    scale, offset = np.polyfit(first.landmarks, second.landmarks, 1)
    mean_landmarks = (first.landmarks + (second.landmarks - offset) / scale) / 2

    # Points on the image's border make the triangles cover all of it, and not only the face.
    size = first.image.size
    border = _border_points(*size)
    target = np.append(mean_landmarks, border)
    first_points = np.append(first.landmarks, border)
    second_points = np.append(second.landmarks, scale * border + offset)

    second_image = second.image
    shrink = abs(scale)
    if shrink > MAX_SHRINK_IN_WARP:
        smaller_size = (round(second_image.width / shrink), round(second_image.height / shrink))
        second_image = second_image.resize(smaller_size, Image.Resampling.LANCZOS)
        second_points = second_points / shrink

    first_warped = warp(first.image, first_points, target, size)
    second_warped = warp(second_image, second_points, target, size)
    return Image.blend(first_warped, second_warped, 0.5)


def _border_points(width: int, height: int) -> Points:
    """Return evenly spaced points along the four sides of an image, including its corners."""
    xs = np.linspace(0, width, BORDER_POINTS_PER_SIDE)
    ys = np.linspace(0, height, BORDER_POINTS_PER_SIDE)
    grid = np.add.outer(xs, 1j * ys)
    left, right = grid[0], grid[-1]
    top, bottom = grid[1:-1, 0], grid[1:-1, -1]
    return np.concatenate([left, right, top, bottom])


def warp(image: Image.Image, source: Points, target: Points, size: tuple[int, int]) -> Image.Image:
    """Return an image of `size` in which each source point has moved to its target point.

    The target points are joined into Delaunay triangles, and each triangle gets its own affine
    warp. Where a source point is outside the image, the pixels at the image's edge are repeated.
    """
    overhangs = [-source.real, -source.imag, source.real - image.width, source.imag - image.height]
    margin = int(max(np.max(overhangs), 0)) + 4  # a few more pixels, for the interpolation
    padding = [(margin, margin), (margin, margin), (0, 0)]
    padded = Image.fromarray(np.pad(np.asarray(image), padding, "edge"))

    source_xy = _as_xy(source + complex(margin, margin))
    target_xy = _as_xy(target)
    warped = Image.new("RGB", size)
    for corner_indices in scipy.spatial.Delaunay(target_xy).simplices:
        _copy_triangle(padded, source_xy[corner_indices], warped, target_xy[corner_indices])
    return warped


def _as_xy(points: Points) -> NDArray[np.float64]:
    """Return complex points as an array of shape (points, 2)."""
    return np.stack([points.real, points.imag], 1)


def _copy_triangle(
    source: Image.Image,
    source_corners: NDArray[np.float64],
    target: Image.Image,
    target_corners: NDArray[np.float64],
) -> None:
    """Warp a triangle of `source` onto a triangle of `target`. Corners have the shape (3, 2)."""
    # Only a patch is computed: the bounding box of the target triangle.
    left, top = np.floor(target_corners.min(0)).astype(int).tolist()
    patch_corners = target_corners - (left, top)
    width, height = (np.ceil(patch_corners.max(0)).astype(int) + 1).tolist()

    homogeneous_corners = np.column_stack([patch_corners, np.ones(3)])
    if abs(np.linalg.det(homogeneous_corners)) < MIN_TRIANGLE_DETERMINANT:
        return
    # `[x, y, 1] @ to_barycentric` gives a point as a weighted mean of the three corners. The point
    # is inside the triangle if no weight is negative.
    to_barycentric = np.linalg.inv(homogeneous_corners)

    # The mask tests each pixel's centre. A drawn polygon would also include pixels beside a thin
    # triangle, and those map to points that are far away in the source.
    x = np.arange(width) + 0.5
    y = np.arange(height)[:, None] + 0.5
    is_inside = np.all(
        [a * x + EDGE_TOLERANCE >= -(b * y + c) for a, b, c in to_barycentric.T], axis=0
    )

    # The same weights of the source's corners give the point to copy from.
    patch_to_source = (to_barycentric @ source_corners).T.ravel().tolist()
    patch = source.transform(
        (width, height), Image.Transform.AFFINE, patch_to_source, Image.Resampling.BILINEAR
    )
    target.paste(patch, (left, top), Image.fromarray(is_inside))
