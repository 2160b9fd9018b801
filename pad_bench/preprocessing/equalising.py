"""Brings faces to one resolution and encoding."""

from dataclasses import dataclass

from PIL import Image

from pad_bench.media.encoding import through_jpeg


@dataclass(frozen=True)
class Equalising:
    face: int
    """The longer side of every face box, in pixels."""
    quality: int

    def apply(self, square: Image.Image, scale: float) -> Image.Image:
        """Resample a crop from its own pixels in one step, and pass it through JPEG."""
        small = square.resize((self.side(scale),) * 2, Image.Resampling.LANCZOS)
        return through_jpeg(small, quality=self.quality)

    def side(self, scale: float) -> int:
        return round(self.face * scale)
