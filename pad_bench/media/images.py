"""Decodes stills and lists folders of them."""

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
MAX_IMAGE_BYTES, MAX_VIDEO_BYTES = 10**9, 20 * 10**9
_SYSTEM_FAULTS = (errno.EIO, errno.ENOENT, errno.EACCES, errno.ESTALE, errno.EMFILE, errno.ENOMEM)
"""These say nothing of a file's bytes. They stop the command, so that no result stores them."""


class UnreadableFile(Exception):
    """A file that gives no picture. The message is the cause."""


def is_image(path: Path) -> bool:
    """Judged by the name. Hidden files, such as the `._` twins that macOS leaves, are not."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def frame_files(folder: Path) -> list[Path]:
    """A folder's images in natural order, so that `frame2` comes before `frame10`."""

    def order(file: Path) -> tuple[list[str], str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", file.name)], file.name

    return sorted(filter(is_image, folder.iterdir()), key=order)


def max_bytes(file: Path) -> int:
    return MAX_IMAGE_BYTES if file.suffix.lower() in IMAGE_SUFFIXES else MAX_VIDEO_BYTES


def is_too_large(file: Path) -> bool:
    return file.stat().st_size > max_bytes(file)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableFile(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def read_image(path: Path) -> Image.Image:
    """The upright picture as 8-bit RGB. Transparency is dropped."""
    try:
        # Given a path, Pillow maps a raw TIFF into memory and scrambles it if it is turned.
        with path.open("rb") as file, Image.open(file) as opened:
            check_size(*opened.size)
            image = ImageOps.exif_transpose(opened)
    except UnidentifiedImageError as error:
        raise UnreadableFile("it is not an image") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        if getattr(error, "errno", None) in _SYSTEM_FAULTS:
            raise
        raise UnreadableFile(str(error)) from error
    if image.mode == "F":
        raise UnreadableFile("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip and not scale
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return image.convert("RGB")
