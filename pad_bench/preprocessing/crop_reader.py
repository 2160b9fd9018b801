"""Reads crops from the cache."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Pixels, Sample
from pad_bench.preprocessing.crop_cache import CropCache


class FaceFrames:
    """The `Frames` of some readable samples. A sample without a face has none."""

    def __init__(self, samples: Sequence[Sample], crops: CropCache) -> None:
        self._samples, self._crops = samples, crops
        self._files = [crops.file(sample) for sample in samples]
        self.faceless: list[tuple[int, int]] = []
        """The sample and frame number of each frame that shows no face."""
        places = []
        for index, sample in enumerate(samples):
            for position, frame in enumerate(crops.index(sample)):
                if frame.box:
                    places.append((index, frame.number, position))
                else:
                    self.faceless.append((index, frame.number))
        self.sample, self.number, self._position = np.array(places, np.intp).reshape(-1, 3).T
        self.is_attack = np.array([s.is_attack for s in samples], bool)[self.sample]

    def __len__(self) -> int:
        return len(self.sample)

    def read(self, indices: NDArray[np.intp]) -> Pixels:
        if np.asarray(indices).dtype == bool:
            indices = np.flatnonzero(indices)
        size = self._crops.preprocessing.crop.size
        images = np.empty((len(indices), size, size, 3), np.uint8)
        for image, index in zip(images, indices, strict=True):
            sample, position = self.sample[index], int(self._position[index])
            image[:] = self._crops.read(self._samples[sample], self._files[sample], position)
        return images
