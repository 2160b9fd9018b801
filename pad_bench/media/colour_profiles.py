"""Reads the colour space that a still declares, and converts its pixels to sRGB."""

import io
import re
from functools import lru_cache
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageCms

from pad_bench.media.colour_codes import ColourCodes, to_srgb

HEADER_BYTES = 2**18
"""How much of a file's start is searched for a declaration that Pillow does not report."""
MAX_SRGB_DIFFERENCE = 2
"""A profile counts as sRGB if converting from it changes no colour by more than this many levels.

There are many versions of the sRGB profile. Converting from one would only add rounding errors.
"""
_MODE_OF_COLOUR_SPACE = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK"}


class Profile(NamedTuple):
    """An ICC profile, ready for use."""

    name: str
    to_srgb: ImageCms.ImageCmsTransform


ColourSpace = Profile | ColourCodes


def declared_colour_space(image: Image.Image, file: BinaryIO) -> ColourSpace | None:
    """Return the colour space of an image that is open in `file`, or None if that is sRGB.

    As in a browser, an image counts as sRGB if its profile is damaged or is for other channels.
    """
    header = b""
    if image.format in ("AVIF", "JPEG2000", "PNG"):
        position = file.tell()
        file.seek(0)
        header = file.read(HEADER_BYTES)
        file.seek(position)
    codes = _declared_codes(image, header)
    icc = (
        _jpeg_2000_profile(header) if image.format == "JPEG2000" else image.info.get("icc_profile")
    )
    # If a file has both, the codes win in PNG, and the profile wins in the other formats.
    if codes and (image.format == "PNG" or not icc):
        return codes if codes.needs_conversion else None
    return _load_profile(icc, _profile_mode(image)) if isinstance(icc, bytes) else None


def convert_to_srgb(image: Image.Image, colour_space: ColourSpace | None) -> Image.Image:
    """Return an image of 8 bits per channel as RGB, in the sRGB colour space."""
    if isinstance(colour_space, Profile):
        return colour_space.to_srgb.apply(image.convert(_profile_mode(image)))
    image = image.convert("RGB")
    if colour_space is None:
        return image
    return Image.fromarray(to_srgb(np.asarray(image), colour_space))


def _profile_mode(image: Image.Image) -> str:
    """Return the Pillow mode of the channels that the image's profile must describe."""
    if image.mode == "CMYK":
        return "CMYK"
    return "L" if Image.getmodebase(image.mode) == "L" else "RGB"


def _declared_codes(image: Image.Image, header: bytes) -> ColourCodes | None:
    if nclx := image.info.get("nclx_profile"):  # HEIF
        return ColourCodes(nclx["color_primaries"], nclx["transfer_characteristics"])
    match = None
    if image.format == "AVIF":
        match = re.search(rb"colrnclx\0(.)\0(.)", header.partition(b"mdat")[0], re.DOTALL)
    elif image.format == "PNG":
        match = re.search(rb"\0\0\0\x04cICP(.)(.)", header.partition(b"IDAT")[0], re.DOTALL)
    return ColourCodes(ord(match[1]), ord(match[2])) if match else None


def _jpeg_2000_profile(header: bytes) -> bytes | None:
    """Return the content of a `colr` box whose method, 2 or 3, says that it is an ICC profile."""
    match = re.search(rb"(....)colr[\x02\x03]..", header.partition(b"jp2c")[0], re.DOTALL)
    if not match:
        return None
    box_length = int.from_bytes(match[1])
    return header[match.end() : match.start() + box_length]


@lru_cache(maxsize=32)
def _load_profile(icc: bytes, mode: str) -> Profile | None:
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc))
        if _MODE_OF_COLOUR_SPACE.get(profile.profile.xcolor_space) != mode:
            return None
        transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    if _changes_nothing(transform, mode):
        return None
    return Profile(profile.profile.profile_description or "an unnamed profile", transform)


def _changes_nothing(transform: ImageCms.ImageCmsTransform, mode: str) -> bool:
    """Return whether a transform leaves greys and muted colours as they are.

    Pure colours are not tried, because in those even two sRGB profiles can be many levels apart.
    """
    levels = np.arange(0, 256, 5, dtype=np.uint8)
    greys = np.column_stack([levels] * 3)
    muted_colours = np.stack(np.meshgrid(*[levels[16::8]] * 3), axis=-1).reshape(-1, 3)
    colours = Image.fromarray(np.concatenate([greys, muted_colours])[None]).convert(mode)
    before = np.asarray(colours.convert("RGB"), int)
    after = np.asarray(transform.apply(colours), int)
    return bool(np.abs(after - before).max() <= MAX_SRGB_DIFFERENCE)
