"""The few faces that a detector is checked on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from pad_bench.api import Crop, Dataset, Pixels, Sample
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.crop_reader import FaceFrames
from pad_bench.preprocessing.faces import resize, square_around
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.unreadable import note_unreadable
from pad_bench.simulation.drawing import drawn_sitters
from pad_bench.splits.fold import some_of_each_class
from pad_bench.splits.links import with_links
from pad_bench.splits.partition import partition
from pad_bench.splits.protocol import SplitRule

PER_KIND = 16, 8
"""To fit on, and to score."""


@dataclass(frozen=True)
class Faces:
    """`Frames` in memory, each a sample of its own."""

    pixels: Pixels
    kind: NDArray[np.intp]
    """0 for bona fide, and a number for each kind of attack."""

    @property
    def is_attack(self) -> NDArray[np.bool_]:
        return self.kind > 0

    @property
    def sample(self) -> NDArray[np.intp]:
        return np.arange(len(self))

    def __len__(self) -> int:
        return len(self.pixels)

    def read(self, indices: NDArray[np.intp]) -> Pixels:
        return self.pixels[list(indices)]

    def only(self, kept: NDArray[np.bool_]) -> "Faces":
        return Faces(self.pixels[kept], self.kind[kept])


def drawn_faces(crop: Crop) -> tuple[Faces, Faces]:
    """Each face as it is, slightly blurred, and as a crude attack: ghosted, flat and tinted."""
    rng, images = np.random.default_rng(0), []
    for sitter in drawn_sitters(sum(PER_KIND)):
        square = square_around(sitter.load(), sitter.face, crop.scale)
        assert square is not None
        face = np.asarray(resize(square, crop)) + rng.normal(0, 3, (crop.size, crop.size, 3))
        ghosted = (face + np.roll(face, crop.size // 25, (0, 1))) / 2
        crude = 0.6 * gaussian_filter(ghosted, crop.size / 100 + 0.5, axes=(0, 1)) + [20, 40, 90]
        images += [face, gaussian_filter(face, 1, axes=(0, 1)), crude]
    faces = Faces(np.clip(images, 0, 255).round().astype(np.uint8), np.arange(len(images)) % 3)
    trains = faces.sample < 3 * PER_KIND[0]
    return faces.only(trains), faces.only(~trains)


def own_faces(dataset: Dataset, crop: Crop) -> tuple[Faces, Faces]:
    """A few of a dataset's training and dev samples. Its test split must decide no polarity."""
    digests = content_digests(dataset.samples)
    parts = partition(
        sorted(with_links(dataset, digests).samples, key=lambda s: s.id), digests, SplitRule()
    )

    def faces(samples: Sequence[Sample], count: int) -> Faces:
        few = some_of_each_class(samples, count)
        crops = CropCache(Preprocessing(crop, 1), digests)
        unreadable = crops.prepare(few)
        note_unreadable(few, unreadable)
        frames = FaceFrames([sample for sample in few if sample.id not in unreadable], crops)
        return Faces(frames.read(np.arange(len(frames))), frames.is_attack.astype(np.intp))

    return faces(parts.train, PER_KIND[0]), faces(parts.dev, 2 * PER_KIND[1])
