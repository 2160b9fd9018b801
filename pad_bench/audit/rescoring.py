"""Scores changed copies of a job's test samples with its stored model."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import numpy as np
from PIL import Image

from pad_bench.api import Box, Pixels, Sample
from pad_bench.data.crops import located_frames
from pad_bench.data.equalising import Equalising
from pad_bench.data.faces import resize
from pad_bench.data.parallel import threads
from pad_bench.results.store import Result
from pad_bench.results.writing import FrameScores
from pad_bench.runner.scoring import CPU_BATCH, checked_scores
from pad_bench.runner.trained import Model, TrainedRun

BYTES_AT_ONCE = 300_000_000
Name = TypeVar("Name", bound=Hashable)
Copies = Callable[[Sample, Image.Image, Box], Iterator[tuple[Name, Image.Image | None]]]
"""From a frame and its face box to the square around the face in each changed copy."""


def rescore(
    trained: TrainedRun,
    result: Result,
    model: Model,
    samples: Sequence[Sample],
    face: int | None,
    copies: Copies[Name],
    count: int,
) -> dict[Name, FrameScores]:
    """The face keeps the box that it had. Each of `count` copies is then equalised to `face`."""
    protocol, crop, context = result.record.recipe.protocol, model.options.crop(), model.context
    to = Equalising(face, protocol.equalise.quality) if face and protocol.equalise else None
    files = trained.crops(samples)

    def crops_of(sample: Sample) -> list[tuple[Name, str, int, Pixels]]:
        made = []
        for number, image, box in located_frames(sample, files[sample.id], protocol.frames):
            for name, square in copies(sample, image, box) if box else ():
                if square:
                    equalised = to.apply(square, crop.scale) if to else square
                    made.append((name, sample.id, number, np.asarray(resize(equalised, crop))))
        return made

    rng = np.random.default_rng(context.seed)
    order = [samples[i] for i in rng.permutation(len(samples)) if samples[i].id in files]
    step = max(1, BYTES_AT_ONCE // (protocol.frames * count * crop.size**2 * 3))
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
