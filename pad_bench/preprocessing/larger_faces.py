"""Takes a quick look for a dark or turned face that is larger than the face already found.

Without it, a well-lit bystander would be cropped in place of a person in the shade, or the holder
of a photo in place of the photo that they hold on its side.
"""

import math

from PIL import Image, ImageDraw, ImageOps

from pad_bench.api import Box
from pad_bench.preprocessing import mtcnn
from pad_bench.preprocessing.boxes import corners
from pad_bench.preprocessing.search_image import MARGIN_COLOUR, make_search_image

MIN_DISTANCE_FROM_CENTRE = 0.2
"""A face may be a bystander's from this distance, as a share of the frame's longer side."""
MIN_FACE_SHARE = 0.15
"""The smallest face to look for, as a share of the frame's longer side. It limits the cost."""
FACE_PIXELS = 40
"""The frame is shrunk until the smallest face to look for has about this many pixels."""


def may_be_bystander(box: Box, frame_size: tuple[int, int]) -> bool:
    """Return whether a face is away from the frame's centre, and leaves room for a larger one."""
    width, height = frame_size
    distance = math.hypot(box.x + (box.width - width) / 2, box.y + (box.height - height) / 2)
    room = max(box.x, box.y, width - box.x - box.width, height - box.y - box.height)
    is_off_centre = distance >= MIN_DISTANCE_FROM_CENTRE * max(frame_size)
    return is_off_centre and room > min(box.width, box.height)


def turns_with_larger_face(frame: Image.Image, known: Box) -> list[int]:
    """Return the quarter turns in which a brightened frame seems to show another, larger face."""
    min_face_side = max(known.width, known.height, MIN_FACE_SHARE * max(frame.size))
    shrink_factor = max(1, round(min_face_side / FACE_PIXELS))
    small = frame.reduce(shrink_factor)  # several times faster than `resize`
    region = (0, 0, *small.size)
    copy = make_search_image(small, region, max(small.size), lift_shadows=True, quarter_turns=0)
    known_corners = (corners(known) / shrink_factor).ravel().tolist()
    ImageDraw.Draw(copy.image).rectangle(known_corners, MARGIN_COLOUR)

    # As a square, the copy has one size in all four turns, so that they can run as one batch.
    square = ImageOps.pad(copy.image, (max(copy.image.size),) * 2, color=MARGIN_COLOUR)
    turned = [square.rotate(90 * turns) for turns in range(4)]
    has_face = mtcnn.have_faces(turned, FACE_PIXELS)
    return [turns for turns in range(4) if has_face[turns]]
