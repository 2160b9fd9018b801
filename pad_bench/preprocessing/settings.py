"""The path from the square around a face to the pixels that a detector sees."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from pad_bench.api import Crop, Pixels
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.faces import resize


@dataclass(frozen=True)
class Preprocessing:
    """One model's training, dev and test images all take the same `Preprocessing`."""

    crop: Crop
    frames: int
    """How many frames are taken from each sample."""
    equalising: Equalising | None = None

    @property
    def stored_side(self) -> int:
        """The side of a crop in the cache. Equalised crops are stored small."""
        return self.equalising.side(self.crop.scale) if self.equalising else self.crop.size

    def to_stored(self, square: Image.Image) -> Image.Image:
        if self.equalising:
            return self.equalising.apply(square, self.crop.scale)
        return resize(square, self.crop)

    def from_stored(self, pixels: Pixels) -> Pixels:
        if len(pixels) == self.crop.size:
            return pixels
        return np.asarray(resize(Image.fromarray(pixels), self.crop))

    def apply(self, square: Image.Image) -> Pixels:
        """Both steps at once, for images that do not go through the cache."""
        return self.from_stored(np.asarray(self.to_stored(square)))
