"""The settings that turn the region around a face into the pixels that a detector sees."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from pad_bench.api import Crop, Pixels
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.resizing import resize


@dataclass(frozen=True)
class Preprocessing:
    """How one model's inputs are made. Its train, dev and test images all use the same settings.

    There are two steps, with the crop cache between them: `to_stored` and `from_stored`.
    """

    crop: Crop
    frames: int
    """How many frames are taken from each sample."""
    equalising: Equalising | None = None
    """How the faces are equalised, or None to use the files as distributed."""

    takes_pairs: bool = False
    """Whether the model also gets the live photo of each attempt."""

    @property
    def for_live_photos(self) -> "Preprocessing":
        """Live photos are never equalised, because both classes have the same ones."""
        return Preprocessing(self.crop, frames=1)

    @property
    def stored_side(self) -> int:
        """The side of a crop in the cache. An equalised crop is stored at its equalised size."""
        return self.equalising.side(self.crop.scale) if self.equalising else self.crop.size

    def to_stored(self, region: Image.Image) -> Image.Image:
        """Resize or equalise the region around a face, giving the crop that the cache stores."""
        if self.equalising:
            return self.equalising.apply(region, self.crop.scale)
        return resize(region, self.crop)

    def from_stored(self, pixels: Pixels) -> Pixels:
        """Resize a stored crop to the detector's size. Only an equalised crop needs this."""
        if len(pixels) == self.crop.size:
            return pixels
        return np.asarray(resize(Image.fromarray(pixels), self.crop))

    def apply(self, region: Image.Image) -> Pixels:
        """Apply both steps to the region around a face, without going through the cache."""
        return self.from_stored(np.asarray(self.to_stored(region)))
