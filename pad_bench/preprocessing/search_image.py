"""Makes the small, brightened or turned copy of a frame in which MTCNN looks for faces.

The copy serves only to find the faces. Their crops are always cut from the frame itself.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from pad_bench.preprocessing.boxes import Points, Region, bounding_box, corners, turned_points
from pad_bench.preprocessing.mtcnn import Face

HIGHLIGHT_SHARE = 0.01
"""The share of an image's pixels, from the brightest down, that count as its highlights."""
DIM_HIGHLIGHT_LEVEL = 128
"""An image is dim if its highlights begin below this grey level."""
NORMAL_HIGHLIGHT_LEVEL = 230
"""The grey level that the highlights of a dim image are raised to."""
MAX_GAIN = 40
"""The limit on that brightening, because a black frame holds nothing but noise."""
SHADOW_GAMMA = 0.4
"""The exponent of the curve that lifts shadows. It takes the grey level 20 to 92."""
MARGIN_COLOUR = (128, 128, 128)


@dataclass(frozen=True)
class SearchImage:
    """A copy of a region of a frame, and what is needed to map positions back to the frame."""

    image: Image.Image
    region: Region
    shrink_factor: float
    quarter_turns: int
    """How many anticlockwise quarter turns the copy was given."""

    def face_in_frame(self, face: Face) -> Face:
        """Given a face that is upright in the copy, return it in the frame's own pixels."""
        box = bounding_box(self._points_in_frame(corners(face.box)))
        landmarks = self._points_in_frame(face.landmarks)
        return Face(box, landmarks, face.confidence, self.quarter_turns)

    def _points_in_frame(self, points: Points) -> Points:
        turned_back = turned_points(points, self.image.size, -self.quarter_turns)
        left, top, _, _ = self.region
        return turned_back * self.shrink_factor + np.array([left, top], np.float64)


def make_search_image(
    frame: Image.Image, region: Region, max_side: int, *, lift_shadows: bool, quarter_turns: int
) -> SearchImage:
    """Copy a region of a frame, shrunk to at most `max_side` pixels and brightened if it is dim.

    The region may reach beyond the frame. That part of the copy is grey.
    """
    left, top, right, bottom = region
    shrink_factor = max(1.0, max(right - left, bottom - top) / max_side)

    def shrunk(x: int, y: int) -> tuple[int, int]:
        return round(x / shrink_factor), round(y / shrink_factor)

    inside = (max(left, 0), max(top, 0), min(right, frame.width), min(bottom, frame.height))
    copy = Image.new("RGB", shrunk(right - left, bottom - top), MARGIN_COLOUR)
    inside_size = shrunk(inside[2] - inside[0], inside[3] - inside[1])
    if min(inside_size) > 0:
        picture = frame.resize(inside_size, Image.Resampling.BILINEAR, box=inside)
        copy.paste(_brightened(picture, lift_shadows), shrunk(inside[0] - left, inside[1] - top))
    copy = copy.rotate(90 * quarter_turns, expand=True)
    return SearchImage(copy, region, shrink_factor, quarter_turns)


def _brightened(image: Image.Image, lift_shadows: bool) -> Image.Image:
    """Raise a dim image to a normal exposure, and lift its shadows if asked to.

    MTCNN needs contrast within the face. In dim light, it loses dark-skinned faces first.
    """
    pixels_up_to_level = np.cumsum(image.convert("L").histogram())
    pixels_below_highlights = (1 - HIGHLIGHT_SHARE) * pixels_up_to_level[-1]
    highlight_level = int(np.searchsorted(pixels_up_to_level, pixels_below_highlights))
    is_dim = highlight_level < DIM_HIGHLIGHT_LEVEL
    if not is_dim and not lift_shadows:
        return image

    levels = np.arange(256) / 255
    if is_dim:
        gain = min(NORMAL_HIGHLIGHT_LEVEL / max(highlight_level, 1), MAX_GAIN)
        levels = np.minimum(gain * levels, 1)
    if lift_shadows:
        levels = levels**SHADOW_GAMMA
    table = np.round(255 * levels).astype(int).tolist()
    return image.point(table * 3)
