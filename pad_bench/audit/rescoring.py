"""Scores altered copies of a job's test samples with its stored model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pad_bench.api import Sample
from pad_bench.inference.loaded_model import LoadedModel
from pad_bench.inference.scoring import score_frames
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.preprocessing.pipeline import Alter
from pad_bench.results.store import StoredJob


def score_altered_copies(
    trained: TrainedRun,
    job: StoredJob,
    model: LoadedModel,
    samples: Sequence[Sample],
    alter: Alter,
    copies: int,
) -> dict[str, FrameScores]:
    """Return the samples' scores under each of the `copies` names that `alter` yields."""
    pipeline = trained.pipeline(model)
    readable = pipeline.prepare(samples)
    # The scoring loop shuffles within a chunk only, so no chunk may hold just one class.
    order = np.random.default_rng(model.context.seed).permutation(len(readable))
    shuffled = [readable[index] for index in order]
    title = f"{job.recipe.detector}, {job.recipe.fold}: scoring again"
    frame_total = copies * sum(len(pipeline.cache.frame_list(sample)) for sample in readable)
    frames_done = 0

    def show_scoring(what: str, done: int, total: int) -> None:
        # Frames without a face are never scored, so only the end of the loop completes the count.
        model.context.progress(title, min(frames_done + done, frame_total - 1), frame_total)

    context = replace(model.context, progress=show_scoring)
    scores: dict[str, FrameScores] = defaultdict(lambda: defaultdict(dict))
    for names, frames in pipeline.altered_frames(shuffled, alter, copies, lambda *_: None):
        by_sample = frames.split_by_sample(score_frames(model.detector, frames, context, title))
        frames_done += len(frames)
        for name, sample, frame_scores in zip(names, frames.samples, by_sample, strict=True):
            scores[name][sample.id] = frame_scores
    model.context.progress(title, frame_total, frame_total)
    return scores
