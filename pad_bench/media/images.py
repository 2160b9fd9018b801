"""Recognises images by name, lists the frames in a folder, and sets the limits on a file's size."""

import io
import re
from pathlib import Path
from typing import BinaryIO

IMAGE_SUFFIXES = {
    ".avif",
    ".bmp",
    ".heic",
    ".heif",
    ".hif",
    ".j2c",
    ".j2k",
    ".jfif",
    ".jp2",
    ".jpe",
    ".jpeg",
    ".jpf",
    ".jpg",
    ".jpx",
    ".pgm",
    ".png",
    ".pnm",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
STORED_SIZE = "stored_size"
"""The key in a stretched video frame's `info` of the size that it had before, when upright."""
MAX_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 10**9
MAX_VIDEO_BYTES = 20 * 10**9

FileOrBytes = Path | bytes
"""A file, or its content in memory."""


class UnreadableFile(Exception):
    """Raised for a file from which no image can be decoded. The message gives the reason."""


def open_binary(source: FileOrBytes) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def is_image(path: Path) -> bool:
    """Return whether a file is an image, judging by its name alone.

    Hidden files do not count, such as the `._` metadata files that macOS creates.
    """
    return has_image_suffix(path) and not path.name.startswith(".")


def has_image_suffix(path: Path) -> bool:
    """Like `is_image`, but a hidden file counts too."""
    stem, dot, ending = path.name.rpartition(".")  # which is twice as fast as `suffix`
    return bool(stem) and dot + ending.lower() in IMAGE_SUFFIXES


def frame_files(folder: Path) -> list[Path]:
    """Return a folder's images in natural order, so that `frame2` comes before `frame10`."""

    def natural_order(file: Path) -> tuple[list[str], str]:
        # Numbers that are padded with zeros to one length sort correctly as text.
        padded_pieces = [piece.zfill(20) for piece in re.split(r"(\d+)", file.name)]
        return padded_pieces, file.name

    return sorted(filter(is_image, folder.iterdir()), key=natural_order)


def max_bytes(file: Path) -> int:
    """Return the size limit for this kind of file. Any file that is not an image is a video."""
    return MAX_IMAGE_BYTES if has_image_suffix(file) else MAX_VIDEO_BYTES


def is_too_large(file: Path) -> bool:
    return file.stat().st_size > max_bytes(file)


def check_pixel_count(width: int, height: int) -> None:
    """Raise `UnreadableFile` if a frame of this size has too many pixels to decode."""
    if width * height > MAX_PIXELS:
        raise UnreadableFile(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")
