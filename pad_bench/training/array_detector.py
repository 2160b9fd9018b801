"""A detector whose model is a few numpy arrays. It loads no torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Frames, Options, Pixels

LEARNED = "learned.npz"
BATCH = 64


class ArrayDetector:
    """Implement `score`, and a `fit` that puts all that `score` needs in `self.learned`."""

    options_class: ClassVar[type[Options]] = Options

    def __init__(self, options: Any) -> None:
        self.options = options
        self.learned: dict[str, Any] = {}

    @property
    def parameter_count(self) -> int:
        return sum(np.size(array) for array in self.learned.values())

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs `fit`, or to be declared frozen")

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {name: np.asarray(value) for name, value in self.learned.items()}
        for name in (name for name, array in arrays.items() if array.dtype.hasobject):
            raise TypeError(f"learned[{name!r}] is not an array of numbers; store its arrays")
        np.savez(folder / LEARNED, **arrays)

    @classmethod
    def load(cls, folder: Path, options: Any) -> Self:
        detector = cls(options)
        with np.load(folder / LEARNED) as stored:
            detector.learned = dict(stored)
        return detector


def features_of(
    frames: Frames,
    compute: Callable[[Pixels], NDArray[Any]],
    context: Context,
    indices: NDArray[np.intp] | None = None,
) -> NDArray[Any]:
    """One row for each frame, or each of `indices`, computed batch by batch with progress."""
    indices = np.arange(len(frames)) if indices is None else indices
    rows = []
    context.progress("features", 0, len(indices))
    for start in range(0, len(indices), BATCH):
        rows.append(compute(frames.read(indices[start : start + BATCH])))
        context.progress("features", start + len(rows[-1]), len(indices))
    return np.concatenate(rows)
