"""Decodes stills by their content, each with a library that is made for its format."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from pad_bench.media import unfinished_stills
from pad_bench.media.colour_profiles import ColourSpace, convert_to_srgb, declared_colour_space
from pad_bench.media.images import (
    IMAGE_SUFFIXES,
    FileOrBytes,
    UnreadableFile,
    check_pixel_count,
    open_binary,
)

PILLOW_FORMATS = ("JPEG", "PNG", "AVIF", "BMP", "GIF", "JPEG2000", "PPM", "TIFF", "WEBP")
"""The formats that Pillow may decode. HEIF, which iPhones call HEIC, has a library of its own."""
MOTION_JPEG_SUFFIXES = (".mjpeg", ".mjpg")
"""The suffixes of a video that is a row of JPEG images, and so begins exactly as a still does."""
_SYSTEM_ERRORS = (errno.EIO, errno.ENOENT, errno.EACCES, errno.ESTALE, errno.EMFILE, errno.ENOMEM)
"""Errors that come from the machine and not from a file's content, such as a failing disk.

They stop the command, so that no stored result wrongly records the file as unreadable.
"""
_DECODING_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    SyntaxError,
    ValueError,
    Image.DecompressionBombError,
)
"""What Pillow and the HEIF library raise for a damaged file."""
_TRUNCATED = "it is truncated or damaged, and a part of its picture is missing"


class OpenStill(NamedTuple):
    """A still whose header has been read, and whose pixels have not been decoded yet."""

    image: Image.Image
    colour_space: ColourSpace | None
    """None stands for sRGB."""


def is_still(file: FileOrBytes) -> bool:
    """Return whether a file is named as a still, or begins as one. Any other file is a video."""
    suffix = file.suffix.lower() if isinstance(file, Path) else ""
    if suffix in IMAGE_SUFFIXES:
        return True
    if suffix in MOTION_JPEG_SUFFIXES:
        return False
    try:
        with _decoding_errors_as_unreadable(), open_binary(file) as stream:
            image = _identify(stream)
            if image is None:
                return False
            is_animation = image.format in ("GIF", "PNG") and getattr(image, "is_animated", False)
            return not is_animation
    except UnreadableFile:
        return True  # it begins as a still and is damaged, which reading it will report


def read_image(source: FileOrBytes) -> Image.Image:
    """Return a still as 8-bit sRGB, turned as its metadata says. Transparency is dropped."""
    with open_still(source) as still, open_binary(source) as file:
        return _as_displayed(_decoded(still.image, file), still.colour_space)


def read_pillow_image(image: Image.Image) -> Image.Image:
    """Return a copy of a caller's image, turned and converted as `read_image` does for a file."""
    check_pixel_count(*image.size)
    with _decoding_errors_as_unreadable():
        # Its file may be closed, so only the colour space that Pillow has read is known.
        return _as_displayed(image, declared_colour_space(image, io.BytesIO()))


def _as_displayed(stored: Image.Image, colour_space: ColourSpace | None) -> Image.Image:
    image = ImageOps.exif_transpose(stored)
    if image.mode == "F":
        raise UnreadableFile("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip and not scale
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    image.info.clear()  # the profile and the transparent colour no longer apply
    return convert_to_srgb(image, colour_space)


@contextmanager
def open_still(source: FileOrBytes) -> Iterator[OpenStill]:
    """Open a still by its content, whatever its name. Any damage raises `UnreadableFile`."""
    # Pillow gets an open file. Given a path, it would map an uncompressed TIFF into memory, and
    # scramble its pixels if the TIFF is rotated.
    with _decoding_errors_as_unreadable(), open_binary(source) as file:
        image = _identify(file)
        if image is None:
            raise UnreadableFile("it is not an image")
        check_pixel_count(*image.size)
        if _starts_with_preview(image):
            raise UnreadableFile("it is a camera's raw file; export it as a JPEG or a PNG")
        yield OpenStill(image, declared_colour_space(image, file))


def _identify(file: BinaryIO) -> Image.Image | None:
    """Read a still's header, or return None if the file is in none of the formats."""
    try:
        return Image.open(file, formats=PILLOW_FORMATS)
    except UnidentifiedImageError:
        import pillow_heif  # imported late, because most datasets have no such file

        file.seek(0)
        return pillow_heif.HeifImageFile(file) if pillow_heif.is_supported(file) else None


def _starts_with_preview(image: Image.Image) -> bool:
    """Return whether a TIFF is a camera's raw file, of which Pillow would decode the preview."""
    if image.format != "TIFF":
        return False
    tags = image.getexif()
    is_reduced_resolution = tags.get(ExifTags.Base.NewSubfileType) == 1
    return is_reduced_resolution or ExifTags.Base.DNGVersion in tags


def _decoded(image: Image.Image, file: BinaryIO) -> Image.Image:
    """Return the image with its pixels loaded. Refuse it if some of them are missing.

    `file` is a second handle on the image's file, so that reading it does not disturb the decoder.
    """
    is_heif_family = image.format in unfinished_stills.MAX_PADDING_BYTES
    if is_heif_family and unfinished_stills.lacks_image_data(file.read(), str(image.format)):
        raise UnreadableFile(_TRUNCATED)
    if image.format not in ("JPEG", "MPO"):
        image.load()
        return image

    if not unfinished_stills.has_zero_tail(file):
        with suppress(OSError):  # the second attempt reads the file again, and meets any disk error
            image.load()
            if not unfinished_stills.ends_in_grey(image):
                return image
    file.seek(0)
    whole = unfinished_stills.decode_unfinished_jpeg(file.read())
    if whole is None:
        raise UnreadableFile(_TRUNCATED)
    return whole


@contextmanager
def _decoding_errors_as_unreadable() -> Iterator[None]:
    try:
        yield
    except _DECODING_ERRORS as error:
        if getattr(error, "errno", None) in _SYSTEM_ERRORS:
            raise
        raise UnreadableFile(str(error).strip()) from error
