"""Reads crops from the cache."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Crop, Pixels, Sample
from pad_bench.data.faces import resize


class CachedFrames:
    """The `Frames` of some cached samples. A sample without a file has none."""

    def __init__(self, samples: Sequence[Sample], files: Mapping[str, Path], crop: Crop) -> None:
        self._files = {index: files[s.id] for index, s in enumerate(samples) if s.id in files}
        self._crop, self._stored_side = crop, crop.size
        self.faceless: list[tuple[int, int]] = []
        """The sample and frame number of each frame that shows no face."""
        places = []
        for sample, file in self._files.items():
            entries = np.load(file, mmap_mode="r")
            self._stored_side = entries["pixels"].shape[1]
            for row, (number, has_face) in enumerate(entries[["number", "has_face"]].tolist()):
                if has_face:
                    places.append((sample, number, entries.offset + row * entries.itemsize))
                else:
                    self.faceless.append((sample, number))
        self.sample, self.number, self._offset = np.array(places, np.intp).reshape(-1, 3).T
        self.is_attack = np.array([s.is_attack for s in samples], bool)[self.sample]

    def __len__(self) -> int:
        return len(self.sample)

    def read(self, indices: NDArray[np.intp]) -> Pixels:
        if np.asarray(indices).dtype == bool:
            indices = np.flatnonzero(indices)
        images = np.empty((len(indices), self._stored_side, self._stored_side, 3), np.uint8)
        for image, index in zip(images, indices, strict=True):
            path = self._files[self.sample[index]]
            with path.open("rb") as file:
                file.seek(self._offset[index])
                if file.readinto(image.data) != image.nbytes:
                    raise OSError(f"The cached crop {path} is cut short. Delete it.")
        if self._stored_side != self._crop.size and len(images):
            return np.array([resize(Image.fromarray(image), self._crop) for image in images])
        return images
