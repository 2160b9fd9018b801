"""Reads how a sample's file is encoded, and encodes other images in the same way."""

import io
from pathlib import Path
from typing import NamedTuple

from PIL import Image, JpegImagePlugin

from pad_bench.media.images import UnreadableFile, frame_files
from pad_bench.media.stills import is_still, open_still


class Encoding(NamedTuple):
    """A file's format and compression settings."""

    format: str
    """The name of an image format, such as `JPEG`, or a video's codec and file suffix."""
    tables: tuple[tuple[int, ...], ...] = ()
    """The quantisation tables of a JPEG file. Empty for any other format."""
    subsampling: int = -1
    """Pillow's code for the chroma subsampling of a JPEG file, or -1 if there is no such code."""
    frame_rate: float | None = None
    """A video's frames per second. None for an image, or if the video declares no rate."""
    colour_space: str = "sRGB"
    """The name of the colour space that padbench converts the file from, such as `BT.2020 HLG`."""
    channels: str = ""
    """The channels and their depth: a Pillow mode such as `L`, or a video's pixel format."""
    pixel_aspect: float = 1
    """The width of a stored pixel divided by its height."""

    @property
    def traits(self) -> set[str]:
        """The properties that the audit's format cue compares, each as a phrase."""
        return {
            f"format {self.format}",
            f"colour space {self.colour_space}",
            f"channels {self.channels}",
            f"pixel aspect {self.pixel_aspect:.2f}",
        }

    @property
    def compression_strength(self) -> int:
        """The strength of a JPEG's compression, as the sum of its first quantisation table.

        A higher value means that more detail was lost. It is 0 for any other format.
        """
        return sum(self.tables[0]) if self.tables else 0

    def apply(self, image: Image.Image) -> Image.Image:
        """Return the image as it looks after being compressed with these settings.

        Only JPEG compression can be reproduced. For any other format, the image is unchanged.
        """
        if not self.tables:
            return image
        return jpeg_round_trip(image, qtables=list(self.tables), subsampling=self.subsampling)


def encoding_of(path: Path) -> Encoding:
    """Return the encoding of a readable sample. A folder has the encoding of its middle frame."""
    if path.is_dir():
        files = frame_files(path)
        path = files[len(files) // 2]
    if not is_still(path):
        return _video_encoding(path)
    try:
        return _still_encoding(path)
    except UnreadableFile:  # a folder can be readable although its middle frame is damaged
        return Encoding("unknown")


def _video_encoding(path: Path) -> Encoding:
    from pad_bench.media import video  # imported late, so that stills need no FFmpeg

    properties = video.properties(path)
    return Encoding(
        f"{properties.codec} in {path.suffix.lower()}",
        frame_rate=properties.frame_rate,
        colour_space=properties.colour_codes.name,
        channels=properties.pixel_format,
        pixel_aspect=properties.pixel_aspect,
    )


def _still_encoding(path: Path) -> Encoding:
    with open_still(path) as (image, colour_space):
        encoding = Encoding(
            str(image.format),
            colour_space=colour_space.name if colour_space else "sRGB",
            channels=_still_channels(image),
        )
        if not isinstance(image, JpegImagePlugin.JpegImageFile):
            return encoding
        tables = tuple(tuple(table) for _, table in sorted(image.quantization.items()))
        subsampling = JpegImagePlugin.get_sampling(image)
        return encoding._replace(format="JPEG", tables=tables, subsampling=subsampling)


def _still_channels(image: Image.Image) -> str:
    """Return an image's mode without transparency, which no detector sees, and a HEIF's depth."""
    mode = image.mode.removesuffix("A")
    bit_depth = image.info.get("bit_depth", 8)
    return mode if bit_depth == 8 else f"{mode} of {bit_depth} bits"


def jpeg_round_trip(image: Image.Image, **settings: object) -> Image.Image:
    """Compress the image as a JPEG in memory and decode it again. `settings` go to Pillow."""
    file = io.BytesIO()
    image.save(file, "JPEG", **settings)
    return Image.open(file)
