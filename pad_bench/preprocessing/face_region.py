"""Cuts the region around a face out of a frame, in the shape that a detector asks for."""

from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from pad_bench.api import Box, Crop
from pad_bench.media.images import check_pixel_count
from pad_bench.preprocessing.boxes import bounding_box, corners, turned_points

_NUMPY_PADDING_MODES: dict[str, Literal["constant", "edge", "reflect"]] = {
    "black": "constant",
    "edge": "edge",
    "mirror": "reflect",
}


class FaceLocation(NamedTuple):
    """Where a face is in a frame, and which way up it is."""

    box: Box
    quarter_turns: int = 0
    """How many anticlockwise quarter turns of the frame make the face upright."""


class _Span(NamedTuple):
    """The pixels that a region covers along one axis. They may reach beyond the frame."""

    start: int
    stop: int


def turn_upright(frame: Image.Image, location: FaceLocation) -> tuple[Image.Image, Box]:
    """Turn a frame so that the face is upright, and return it with the face's box in it.

    Quarter turns only move pixels, so no pixel's value changes.
    """
    if not location.quarter_turns:
        return frame, location.box
    box = bounding_box(turned_points(corners(location.box), frame.size, location.quarter_turns))
    return frame.rotate(90 * location.quarter_turns, expand=True), box


def region_around(frame: Image.Image, box: Box, crop: Crop) -> Image.Image | None:
    """Cut out the region around a box, or return None if the box's centre is outside the frame."""
    centre_x = box.x + box.width / 2
    centre_y = box.y + box.height / 2
    if not (0 <= centre_x <= frame.width and 0 <= centre_y <= frame.height):
        return None

    longer_side = max(box.width, box.height)
    width, height = (box.width, box.height) if crop.shape == "box" else (longer_side, longer_side)
    if crop.padding != "none":
        columns = _centred_span(centre_x, width * crop.scale)
        rows = _centred_span(centre_y, height * crop.scale)
        return _padded_region(frame, columns, rows, crop.padding)

    if crop.shape == "box":
        scale = min(crop.scale, (frame.width - 1) / width, (frame.height - 1) / height)
        columns = _box_span(centre_x, width * scale, frame.width)
        rows = _box_span(centre_y, height * scale, frame.height)
    else:
        side = max(1, min(round(longer_side * crop.scale), frame.width, frame.height))
        columns = _square_span(centre_x, side, frame.width)
        rows = _square_span(centre_y, side, frame.height)
    return frame.crop((columns.start, rows.start, columns.stop, rows.stop))


def _square_span(centre: float, side: int, frame_length: int) -> _Span:
    """Return `side` pixels around a centre, shifted into the frame."""
    start = min(max(round(centre - side / 2), 0), frame_length - side)
    return _Span(start, start + side)


def _box_span(centre: float, length: float, frame_length: int) -> _Span:
    """Return a length around a centre, shifted into the frame, with the pixels at both its ends.

    This is how Silent-Face, whose models are the best known to use this shape, rounds its crops.
    """
    start = max(0, min(centre - length / 2, frame_length - 1 - length))
    end = start + length
    # Without the `round`, an error in the last digit could cost a pixel at the frame's edge.
    return _Span(int(round(start, 6)), int(round(end, 6)) + 1)


def _centred_span(centre: float, length: float) -> _Span:
    pixel_count = max(1, round(length))
    start = round(centre - pixel_count / 2)
    return _Span(start, start + pixel_count)


def _padded_region(frame: Image.Image, columns: _Span, rows: _Span, padding: str) -> Image.Image:
    """Cut out a region that may reach beyond the frame, and fill that part as `padding` says."""
    check_pixel_count(columns.stop - columns.start, rows.stop - rows.start)
    # A tiny region at the frame's edge may lie just outside, so at least one pixel is taken.
    left, top = (
        min(max(columns.start, 0), frame.width - 1),
        min(max(rows.start, 0), frame.height - 1),
    )
    right, bottom = min(columns.stop, frame.width), min(rows.stop, frame.height)
    inside = np.asarray(frame.crop((left, top, max(right, left + 1), max(bottom, top + 1))))
    widths = [
        (max(0, -rows.start), max(0, rows.stop - frame.height)),
        (max(0, -columns.start), max(0, columns.stop - frame.width)),
        (0, 0),
    ]
    return Image.fromarray(np.pad(inside, widths, _NUMPY_PADDING_MODES[padding]))
