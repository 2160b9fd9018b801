"""The face crops of some samples, in the form that detectors train on and score."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Pixels, Sample, Scores, UserError
from pad_bench.parallel import map_reads
from pad_bench.preprocessing.groups import Groups, number_groups

FrameScores = dict[str, dict[int, float]]
"""The score of each frame, by the sample's id and then by the frame's number."""


Loader = Callable[[Pixels], None]
"""A function that fills an array with one crop."""


class FaceCrop(NamedTuple):
    """One sampled frame of a sample."""

    frame_number: int
    load: Loader | None
    """Loads the crop, from the cache or memory. None if the frame shows no face."""

    load_live: Loader | None = None
    """Loads the crop of the live photo that the frame meets, if it meets one."""

    @classmethod
    def in_memory(cls, frame_number: int, pixels: Pixels) -> Self:
        return cls(frame_number, partial(np.copyto, src=pixels))

    def meeting(self, live_crops: Sequence["FaceCrop"]) -> "FaceCrop":
        """Pair the frame with a live photo. If that shows no face, neither does the pair."""
        load_live = live_crops[0].load if live_crops else None
        return FaceCrop(self.frame_number, self.load if load_live else None, load_live)


class FaceFrames:
    """Implements `Frames`. It has one entry for each frame that shows a face."""

    def __init__(
        self,
        samples: Sequence[Sample],
        crops: Iterable[Iterable[FaceCrop]],
        size: int,
        *,
        are_on_disk: bool = False,
    ) -> None:
        """`crops` has the frames of each of the samples, and `size` is the side of every crop."""
        self.samples = samples
        self._size, self._are_on_disk = size, are_on_disk
        self.faceless: list[tuple[int, int]] = []
        """The sample's index and the frame's number, for each frame that shows no face."""
        self._loaders: list[Loader] = []
        self._live_loaders: list[Loader] = []
        positions = []
        for sample_index, sample_crops in enumerate(crops):
            for crop in sample_crops:
                if crop.load is None:
                    self.faceless.append((sample_index, crop.frame_number))
                else:
                    positions.append((sample_index, crop.frame_number))
                    self._loaders.append(crop.load)
                    if crop.load_live:
                        self._live_loaders.append(crop.load_live)
        self.sample, self.number = np.array(positions, np.intp).reshape(-1, 2).T
        self.is_attack = np.array([sample.is_attack for sample in samples], bool)[self.sample]
        self.numbered_like: FaceFrames | None = None
        """Other frames whose groups keep their numbers here, as the training set's do in dev."""
        self._groups: dict[str, Groups] = {}

    def __len__(self) -> int:
        return len(self.sample)

    def groups(self, name: str) -> NDArray[np.intp]:
        return self._numbered_groups(name).numbers.copy()

    def group_names(self, name: str) -> list[str]:
        return list(self._numbered_groups(name).names)

    @property
    def unknown_groups(self) -> list[str]:
        """The names that were asked for, although no frame has a value for them."""
        return [name for name, groups in self._groups.items() if not groups.names]

    def _numbered_groups(self, name: str) -> Groups:
        if name not in self._groups:
            numbered_already = self.numbered_like.group_names(name) if self.numbered_like else []
            self._groups[name] = number_groups(self.samples, self.sample, name, numbered_already)
        return self._groups[name]

    def read(self, indices: NDArray[np.intp]) -> Pixels:
        return self._read(self._loaders, indices)

    def read_live(self, indices: NDArray[np.intp]) -> Pixels:
        if len(self._live_loaders) < len(self):
            raise UserError("A detector gets live photos only if its spec has takes_pairs=True.")
        return self._read(self._live_loaders, indices)

    def read_inputs(self, indices: NDArray[np.intp]) -> list[Pixels]:
        """Return the arrays that the detector's `score` takes: the images, and any live photos."""
        if self._live_loaders:
            return [self.read(indices), self.read_live(indices)]
        return [self.read(indices)]

    def _read(self, all_loaders: list[Loader], indices: NDArray[np.intp]) -> Pixels:
        """Load some crops as one batch. Every batch that a detector sees is assembled here."""
        if np.asarray(indices).dtype == bool:
            indices = np.flatnonzero(indices)
        images = np.empty((len(indices), self._size, self._size, 3), np.uint8)
        loaders = [all_loaders[index] for index in indices]

        def load(position: int) -> None:
            loaders[position](images[position])

        if self._are_on_disk:
            map_reads(load, range(len(images)))
        else:
            for position in range(len(images)):
                load(position)
        return images

    def middle_frames(self) -> NDArray[np.intp]:
        """Return the index of the middle frame of each sample that has a face."""
        _, first, count = np.unique(self.sample, return_index=True, return_counts=True)
        return first + count // 2

    def split_by_sample(self, scores: Scores) -> list[dict[int, float]]:
        """Group one score per frame by sample and frame number. A faceless frame gets NaN."""
        by_sample: list[dict[int, float]] = [{} for _ in self.samples]
        for sample_index, number in self.faceless:
            by_sample[sample_index][number] = math.nan
        for sample_index, number, score in zip(
            self.sample.tolist(), self.number.tolist(), scores.tolist(), strict=True
        ):
            by_sample[sample_index][number] = score
        return by_sample
