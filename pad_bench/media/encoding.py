"""Reads how a sample's file is encoded, and encodes other images in the same way."""

import io
from pathlib import Path
from typing import NamedTuple

from PIL import Image, JpegImagePlugin

from pad_bench.media.images import IMAGE_SUFFIXES, frame_files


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
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        from pad_bench.media.video import codec_and_frame_rate

        codec, frame_rate = codec_and_frame_rate(path)
        return Encoding(f"{codec} in {path.suffix.lower()}", frame_rate=frame_rate)
    try:
        with Image.open(path) as image:
            if not isinstance(image, JpegImagePlugin.JpegImageFile):
                return Encoding(str(image.format))
            tables = tuple(tuple(table) for _, table in sorted(image.quantization.items()))
            return Encoding("JPEG", tables, JpegImagePlugin.get_sampling(image))
    except OSError:  # a folder can be readable although its middle frame is damaged
        return Encoding("unknown")


def jpeg_round_trip(image: Image.Image, **settings: object) -> Image.Image:
    """Compress the image as a JPEG in memory and decode it again. `settings` go to Pillow."""
    file = io.BytesIO()
    image.save(file, "JPEG", **settings)
    return Image.open(file)
