"""Decodes stills, lists the frames in a folder, and sets the limits on a file's size."""

import errno
import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

IMAGE_SUFFIXES = {
    ".avif",
    ".bmp",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
MAX_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 10**9
MAX_VIDEO_BYTES = 20 * 10**9
_SYSTEM_ERRORS = (errno.EIO, errno.ENOENT, errno.EACCES, errno.ESTALE, errno.EMFILE, errno.ENOMEM)
"""Errors that come from the machine and not from a file's content, such as a failing disk.

They stop the command, so that no stored result wrongly records the file as unreadable.
"""


class UnreadableFile(Exception):
    """Raised for a file from which no image can be decoded. The message gives the reason."""


def is_image(path: Path) -> bool:
    """Return whether a file is an image, judging by its name alone.

    Hidden files do not count, such as the `._` metadata files that macOS creates.
    """
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def frame_files(folder: Path) -> list[Path]:
    """Return a folder's images in natural order, so that `frame2` comes before `frame10`."""

    def natural_order(file: Path) -> tuple[list[str], str]:
        # Numbers that are padded with zeros to one length sort correctly as text.
        padded_pieces = [piece.zfill(20) for piece in re.split(r"(\d+)", file.name)]
        return padded_pieces, file.name

    return sorted(filter(is_image, folder.iterdir()), key=natural_order)


def max_bytes(file: Path) -> int:
    """Return the size limit for this kind of file. Any file that is not an image is a video."""
    return MAX_IMAGE_BYTES if file.suffix.lower() in IMAGE_SUFFIXES else MAX_VIDEO_BYTES


def is_too_large(file: Path) -> bool:
    return file.stat().st_size > max_bytes(file)


def check_pixel_count(width: int, height: int) -> None:
    """Raise `UnreadableFile` if a frame of this size has too many pixels to decode."""
    if width * height > MAX_PIXELS:
        raise UnreadableFile(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def read_image(path: Path) -> Image.Image:
    """Return the image as 8-bit RGB, rotated as its EXIF data says. Transparency is dropped."""
    try:
        # Pillow gets an open file. Given a path, it would map an uncompressed TIFF into memory,
        # and scramble its pixels if the TIFF is rotated.
        with path.open("rb") as file, Image.open(file) as opened:
            check_pixel_count(*opened.size)
            image = ImageOps.exif_transpose(opened)
    except UnidentifiedImageError as error:
        raise UnreadableFile("it is not an image") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        if getattr(error, "errno", None) in _SYSTEM_ERRORS:
            raise
        raise UnreadableFile(str(error)) from error
    if image.mode == "F":
        raise UnreadableFile("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip instead of scaling
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return image.convert("RGB")
