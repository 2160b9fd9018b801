"""How a sample's file is encoded, and how to encode another picture in the same way."""

import io
from pathlib import Path
from typing import NamedTuple

from PIL import Image, JpegImagePlugin

from pad_bench.media.images import IMAGE_SUFFIXES, frame_files


class Encoding(NamedTuple):
    format: str
    tables: tuple[tuple[int, ...], ...] = ()
    """A JPEG file's quantisation tables."""
    subsampling: int = -1
    frame_rate: float | None = None

    @property
    def loss(self) -> int:
        """How coarse a JPEG is. 0 for any other format."""
        return sum(self.tables[0]) if self.tables else 0

    def apply(self, image: Image.Image) -> Image.Image:
        """Only JPEG can be repeated. Any other format leaves the picture as it is."""
        if not self.tables:
            return image
        return through_jpeg(image, qtables=list(self.tables), subsampling=self.subsampling)


def encoding_of(path: Path) -> Encoding:
    """Of a readable sample. A folder has that of its middle frame."""
    if path.is_dir():
        files = frame_files(path)
        path = files[len(files) // 2]
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        from pad_bench.media.video import codec_and_rate

        codec, rate = codec_and_rate(path)
        return Encoding(f"{codec} in {path.suffix.lower()}", frame_rate=rate)
    try:
        with Image.open(path) as image:
            if not isinstance(image, JpegImagePlugin.JpegImageFile):
                return Encoding(str(image.format))
            tables = tuple(tuple(table) for _, table in sorted(image.quantization.items()))
            return Encoding("JPEG", tables, JpegImagePlugin.get_sampling(image))
    except OSError:  # one damaged frame of a folder
        return Encoding("unknown")


def through_jpeg(image: Image.Image, **settings: object) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", **settings)
    return Image.open(file)
