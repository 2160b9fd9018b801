"""Reads training batches onto the device, each one while the previous one trains."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pad_bench.api import Context, Frames
from pad_bench.training.device import as_images, pinned, use_device
from pad_bench.training.sampling import Indices, balanced_indices


@dataclass(frozen=True)
class Batch:
    """The frames of one training step, and where the training stands."""

    images: Tensor
    """The crops before any augmentation: float32 (n, 3, size, size) in 0..1, on the device."""
    indices: Indices
    """The position of each image in `frames`."""
    frames: Frames
    step: int
    """The number of steps taken before this one."""
    steps: int
    """The number of steps of the whole training."""
    rng: torch.Generator
    """The generator for augmentations and other draws. It is on the CPU."""
    context: Context
    pseudo_attacks: Sequence[int] = ()
    """The positions of the images that were made into attacks. Their `indices` and groups are those
    of the bona fide frames that they were made from, so they have no species."""

    @property
    def is_attack(self) -> Tensor:
        """The label of each image, as 0.0 or 1.0."""
        labels = self.frames.is_attack[self.indices].astype(np.float32)
        labels[list(self.pseudo_attacks)] = 1
        return self._on_device(labels)

    @property
    def progress(self) -> float:
        """The share of the steps that have been taken, from 0 to just below 1."""
        return self.step / self.steps

    def groups(self, name: str) -> Tensor:
        """Return the number of each image's group, as `Frames.groups` does, in int64."""
        return self._on_device(self.frames.groups(name)[self.indices].astype(np.int64))

    def _on_device(self, values: NDArray[Any]) -> Tensor:
        device = self.context.device
        return pinned(torch.from_numpy(values), device).to(device, non_blocking=True)


def balanced_batches(
    frames: Frames,
    per_class: int,
    context: Context,
    classes: Sequence[bool] = (False, True),
    skip: int = 0,
    *,
    by: str | None = None,
) -> Iterator[Tensor]:
    """Yield the images of `balanced_indices`, drawn with the context's seed.

    The first `skip` batches are drawn but not read, so that a resumed training continues the same
    sequence.
    """
    rng = np.random.default_rng(context.seed)
    draws = balanced_indices(frames, per_class, rng, by=by, classes=classes)
    for _, images in read_ahead(frames, islice(draws, skip, None), context.device):
        yield images


def read_ahead(
    frames: Frames, draws: Iterable[Indices], device: str
) -> Generator[tuple[Indices, Tensor], None, None]:
    """Yield each draw with its images: float32 (n, 3, size, size) in 0..1, on the device."""

    def read(indices: Indices) -> Tensor:
        return pinned(torch.from_numpy(frames.read(indices)), device)

    # A new thread uses the first GPU by default, and pinning would claim some of that GPU's memory.
    with ThreadPoolExecutor(1, initializer=partial(use_device, device)) as reader:
        reads = ((indices, reader.submit(read, indices)) for indices in map(np.array, draws))
        upcoming = next(reads, None)
        while upcoming:
            indices, pixels = upcoming
            upcoming = next(reads, None)
            yield indices, as_images(pixels.result(), device)
