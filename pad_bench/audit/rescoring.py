"""Scores changed copies of a job's test samples with its stored model."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import numpy as np
from PIL import Image

from pad_bench.api import Box, Pixels, Sample
from pad_bench.inference.scoring import CPU_BATCH, checked_scores
from pad_bench.inference.trained_run import Model, TrainedRun
from pad_bench.parallel import threads
from pad_bench.results.store import StoredJob
from pad_bench.results.writing import FrameScores

BYTES_AT_ONCE = 300_000_000
Name = TypeVar("Name", bound=Hashable)
Copies = Callable[[Sample, Image.Image, Box], Iterator[tuple[Name, Image.Image | None]]]
"""From a frame and its face box to the square around the face in each changed copy."""


def rescore(
    trained: TrainedRun,
    result: StoredJob,
    model: Model,
    samples: Sequence[Sample],
    copies: Copies[Name],
    count: int,
) -> dict[Name, FrameScores]:
    """The face keeps the box that it had. Each of `count` copies takes the model's own path."""
    preprocessing, context = model.preprocessing, model.context
    crops, samples = trained.crops(model, samples)

    def crops_of(sample: Sample) -> list[tuple[Name, str, int, Pixels]]:
        made = []
        for number, image, box in crops.located_frames(sample):
            for name, square in copies(sample, image, box) if box else ():
                if square:
                    made.append((name, sample.id, number, preprocessing.apply(square)))
        return made

    rng = np.random.default_rng(context.seed)
    order = [samples[i] for i in rng.permutation(len(samples))]
    step = max(1, BYTES_AT_ONCE // (preprocessing.frames * count * preprocessing.crop.size**2 * 3))
    scores: dict[Name, FrameScores] = defaultdict(lambda: defaultdict(dict))
    what = f"{trained.recipe.detector}, {result.record.recipe.fold}: scoring again"
    with ThreadPool(threads()) as pool:
        for start in range(0, len(order), step):
            context.progress(what, start, len(order))
            made = [
                item for part in pool.map(crops_of, order[start : start + step]) for item in part
            ]
            shuffled = rng.permutation(len(made))
            for first in range(0, len(made), CPU_BATCH):
                batch = [made[index] for index in shuffled[first : first + CPU_BATCH]]
                values = model.detector.score(np.array([item[-1] for item in batch]), context)
                for (name, sample, number, _), value in zip(
                    batch, checked_scores(values, len(batch)).tolist(), strict=True
                ):
                    scores[name][sample][number] = value
    context.progress(what, len(order), len(order))
    return scores
