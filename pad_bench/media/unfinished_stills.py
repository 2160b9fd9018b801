"""Tells whether a JPEG, HEIF or AVIF file that ends early still has its whole picture.

Their decoders cannot be asked: they fill in what is missing, or refuse a picture that is all there.
"""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from PIL import Image

ZERO_TAIL_BYTES = 64
MAX_PADDING_BYTES = {"AVIF": ZERO_TAIL_BYTES, "HEIF": 4096}
"""How many zeros may end the image data of each format. In HEIF, padded metadata can come last."""
MISSING_LEVEL = 128
"""The level that the JPEG decoder gives to the pixels that it has no data for."""
END_MARKER = b"\xff\xd9"
FILLERS = (b"\x00" * 32, b"\xa5" * 32)
"""Two different runs of bytes to append. The decoder reads a little past the data that it needs."""
COEFFICIENTS_PER_BLOCK = 64
_START_OF_SCAN = 0xDA
_MIN_SCAN_SEGMENT_BYTES = 6
"""The segment's own length, its number of channels, and the three bytes that end its header."""
_SEGMENT_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
"""A marker that starts a segment. Compressed data cannot contain one."""


def has_zero_tail(file: BinaryIO) -> bool:
    """Return whether a file ends in zeros, as an interrupted download can."""
    size = file.seek(0, io.SEEK_END)
    file.seek(max(0, size - ZERO_TAIL_BYTES))
    return file.read() == bytes(ZERO_TAIL_BYTES)


def ends_in_grey(image: Image.Image) -> bool:
    """Return whether a decoded JPEG's last pixels look like those that the decoder fills in."""
    last_pixels = image.crop((max(0, image.width - 4), image.height - 1, *image.size))
    return set(last_pixels.tobytes()) == {MISSING_LEVEL}


def lacks_image_data(data: bytes, image_format: str) -> bool:
    """Return whether a HEIF or AVIF file is cut short, or has zeros in place of its end."""
    max_padding = MAX_PADDING_BYTES[image_format]
    written_length = len(data.rstrip(b"\0"))
    position = 0
    while position + 8 <= len(data):
        length = int.from_bytes(data[position : position + 4])
        if length == 1:  # the length follows the box's name, in 64 bits
            length = int.from_bytes(data[position + 8 : position + 16])
        end = position + length if length else len(data)
        is_image_data = data[position + 4 : position + 8] == b"mdat"
        if is_image_data and (end > len(data) or end - written_length > max_padding):
            return True
        position = end
    return False


def decode_unfinished_jpeg(data: bytes) -> Image.Image | None:
    """Return the image in a JPEG that ends early, or None if any of its picture is missing.

    Given an end marker, the decoder would silently paint missing pixels grey. So the file is
    decoded with two different fillers. Nothing is missing if no pixel depends on the filler.
    """
    written = data.rstrip(b"\0") if data.endswith(bytes(ZERO_TAIL_BYTES)) else data
    written = written.removesuffix(END_MARKER).removesuffix(END_MARKER[:1])
    scan_headers = list(_scan_headers(written))
    # The decoder returns nothing of a file with several scans until it has seen the end marker.
    ending = END_MARKER if len(scan_headers) > 1 else b""
    try:
        first, second = (_decode(written + filler + ending) for filler in FILLERS)
    except OSError:
        return None
    coefficient_count = len(first.getbands()) * COEFFICIENTS_PER_BLOCK
    has_all_scans = sum(map(_finished_coefficients, scan_headers)) >= coefficient_count
    return first if has_all_scans and first.tobytes() == second.tobytes() else None


def _decode(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    image.load()
    return image


def _scan_headers(data: bytes) -> Iterator[bytes]:
    """Yield the header of each scan. A progressive JPEG refines its picture in several scans."""
    position = 0
    while marker := _SEGMENT_MARKER.search(data, position):
        length = int.from_bytes(data[marker.end() : marker.end() + 2])
        position = marker.end() + length
        if (
            marker[0][1] == _START_OF_SCAN
            and length >= _MIN_SCAN_SEGMENT_BYTES
            and position <= len(data)
        ):
            yield data[marker.end() + 2 : position]


def _finished_coefficients(scan_header: bytes) -> int:
    """Count the coefficients of all channels whose last bit a scan gives (ITU-T T.81, B.2.3)."""
    channel_count = scan_header[0]
    first, last, bit_positions = scan_header[-3:]
    lowest_bit = bit_positions & 0x0F
    return channel_count * (last - first + 1) if lowest_bit == 0 else 0
