"""Turns a decoded video frame into the picture that a player shows."""

import av
import numpy as np
from PIL import Image

from pad_bench.api import Pixels
from pad_bench.media.colour_codes import ColourCodes, to_srgb
from pad_bench.media.images import STORED_SIZE, UnreadableFile, check_pixel_count


def as_displayed(frame: av.VideoFrame, pixel_aspect: float) -> Image.Image:
    """Return the frame as an upright sRGB image with square pixels.

    `pixel_aspect` is the width of a stored pixel divided by its height. Pixels are made square by
    stretching the frame, and never by squeezing it, so that no detail is lost.
    """
    width = round(frame.width * max(1, pixel_aspect))
    height = round(frame.height * max(1, 1 / pixel_aspect))
    check_pixel_count(width, height)
    pixels, is_on_its_side = _upright(_srgb_pixels(frame), frame)
    stored = Image.fromarray(pixels)
    if pixel_aspect == 1:
        return stored
    size = (height, width) if is_on_its_side else (width, height)
    stretched = stored.resize(size, Image.Resampling.BICUBIC)
    stretched.info[STORED_SIZE] = stored.size
    return stretched


def _srgb_pixels(frame: av.VideoFrame) -> Pixels:
    codes = ColourCodes(frame.color_primaries, frame.color_trc)
    try:
        if codes.needs_conversion:
            return to_srgb(np.asarray(frame.to_ndarray(format="rgb48le"), np.uint16), codes)
        return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
    except av.FFmpegError as error:
        raise UnreadableFile(error.strerror) from error


def _upright(pixels: Pixels, frame: av.VideoFrame) -> tuple[Pixels, bool]:
    """Turn and mirror pixels as the frame's display matrix says. Also say if the axes swapped."""
    # `frame.rotation` would mistake a mirror image for a rotation by 180 degrees, so the matrix is
    # read here. It says that the stored pixel (x, y) is displayed at (a x + c y, b x + d y).
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return pixels, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    is_quarter_turn = abs(b) > abs(a)
    if is_quarter_turn:
        pixels = pixels.swapaxes(0, 1)
        x_direction, y_direction = c, b
    else:
        x_direction, y_direction = a, d
    if y_direction < 0:
        pixels = pixels[::-1]
    if x_direction < 0:
        pixels = pixels[:, ::-1]
    return pixels, is_quarter_turn
