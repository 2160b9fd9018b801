"""Gives all faces the same resolution and encoding, so that these reveal less about the class."""

from dataclasses import dataclass

from PIL import Image

from pad_bench.media.encoding import jpeg_round_trip


@dataclass(frozen=True)
class Equalising:
    """The face size and JPEG quality that all crops are brought to."""

    face: int
    """The longer side of every face box after equalising, in pixels."""
    quality: int
    """The JPEG quality, from 1 to 100."""

    def apply(self, region: Image.Image, scale: float) -> Image.Image:
        """Resize the region around a face to the common size, and compress it as a JPEG.

        The region must have its original pixels, so that it is resampled only once.
        """
        side = self.side(scale)
        resized = region.resize((side, side), Image.Resampling.LANCZOS)
        return jpeg_round_trip(resized, quality=self.quality)

    def side(self, scale: float) -> int:
        """Return the side in pixels of an equalised crop that is `scale` times the face's size."""
        return round(self.face * scale)
