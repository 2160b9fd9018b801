"""A trained detector that is ready to score, whether it comes from a run or an exported file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Detector, Pixels, Recogniser, Sample, Scores
from pad_bench.inference.scoring import score_frames
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing


@dataclass(frozen=True)
class LoadedModel:
    detector: Detector
    preprocessing: Preprocessing
    """The preprocessing of its test sets, which any other image must get too."""
    context: Context

    def score_crops(self, crops: Pixels, live_crops: Pixels | None = None) -> Scores:
        """Score images that have had all their preprocessing, with any live photos they meet."""
        samples = [Sample(str(index), Path()) for index in range(len(crops))]
        frames = InputPipeline(self.preprocessing).frames_of_crops(samples, crops, live_crops)
        return score_frames(self.detector, frames, self.context)


def silent_context(seed: int, device: str, recogniser: Recogniser | None = None) -> Context:
    """Return a context for scoring that shows nothing, and stores nothing on disk."""
    return Context(
        seed=seed,
        device=device,
        progress=lambda *_: None,
        checkpoints=Path(os.devnull),
        features=_NoFeatureCache(),
        note=lambda _: None,
        warn=lambda _: None,
        recogniser=recogniser,
    )


class _NoFeatureCache:
    """Implements `FeatureCache` without a cache. An array is held only as long as its context."""

    def __init__(self) -> None:
        self._kept: list[NDArray[Any]] = []

    def rows(
        self, recipe: str, images: Pixels, compute: Callable[[Pixels], NDArray[Any]]
    ) -> NDArray[Any]:
        return np.asarray(compute(images))

    def keep(self, recipe: str, image: Pixels, compute: Callable[[Pixels], NDArray[Any]]) -> str:
        self._kept.append(compute(image))
        return str(len(self._kept) - 1)

    def read(self, keys: Sequence[str], out: NDArray[Any]) -> None:
        for key, row in zip(keys, out, strict=True):
            row[...] = self._kept[int(key)].reshape(row.shape)
