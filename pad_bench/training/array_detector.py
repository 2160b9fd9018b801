"""The base class for detectors whose model is a few numpy arrays. It does not import torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Frames, Options, Pixels

MODEL_FILE = "learned.npz"
BATCH_SIZE = 64


class ArrayDetector:
    """A base class that saves and loads a model which consists of numpy arrays.

    A subclass implements `score`, and a `fit` that puts everything that `score` needs into
    `self.learned`.
    """

    options_class: ClassVar[type[Options]] = Options

    def __init__(self, options: Any) -> None:
        self.options = options
        self.learned: dict[str, Any] = {}
        """The trained model: arrays or numbers, by name."""

    @property
    def parameter_count(self) -> int:
        return sum(np.size(array) for array in self.learned.values())

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs `fit`, or to be declared frozen")

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {name: np.asarray(value) for name, value in self.learned.items()}
        for name, array in arrays.items():
            if array.dtype.hasobject:  # numpy would pickle it
                raise TypeError(f"learned[{name!r}] is not an array of numbers; store its arrays")
        np.savez(folder / MODEL_FILE, **arrays)

    @classmethod
    def load(cls, folder: Path, options: Any) -> Self:
        detector = cls(options)
        with np.load(folder / MODEL_FILE) as stored:
            detector.learned = dict(stored)
        return detector


def features_of(
    frames: Frames,
    compute: Callable[[Pixels], NDArray[Any]],
    context: Context,
    indices: NDArray[np.intp] | None = None,
) -> NDArray[Any]:
    """Return one row of features for each frame, and report the progress.

    `compute` maps a batch of uint8 images (n, size, size, 3) to n rows. If `indices` is given,
    only those frames are used.
    """
    return _in_batches(len(frames), lambda batch: compute(frames.read(batch)), context, indices)


def features_of_pairs(
    frames: Frames,
    compute: Callable[[Pixels, Pixels], NDArray[Any]],
    context: Context,
    indices: NDArray[np.intp] | None = None,
) -> NDArray[Any]:
    """Like `features_of`, but `compute` takes a batch of documents and their live photos."""

    def compute_batch(batch: NDArray[np.intp]) -> NDArray[Any]:
        return compute(frames.read(batch), frames.read_live(batch))

    return _in_batches(len(frames), compute_batch, context, indices)


def _in_batches(
    frame_count: int,
    compute: Callable[[NDArray[np.intp]], NDArray[Any]],
    context: Context,
    indices: NDArray[np.intp] | None,
) -> NDArray[Any]:
    if indices is None:
        indices = np.arange(frame_count)
    batches = []
    context.progress("features", 0, len(indices))
    for start in range(0, len(indices), BATCH_SIZE):
        rows = compute(indices[start : start + BATCH_SIZE])
        batches.append(rows)
        context.progress("features", start + len(rows), len(indices))
    return np.concatenate(batches)
