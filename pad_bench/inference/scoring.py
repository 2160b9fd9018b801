"""The scoring loop. Every call of a detector's `score` goes through this module."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Detector, Pixels, Scores
from pad_bench.preprocessing.face_frames import FaceFrames
from pad_bench.training.hardware import is_out_of_memory

CPU_BATCH, GPU_BATCH = 64, 512


class NonFiniteScores(ValueError):
    """A detector's scores are infinite, or all NaN, as they are after a training has diverged."""


def score_frames(
    detector: Detector, frames: FaceFrames, context: Context, progress_title: str | None = None
) -> Scores:
    """Return one score for each frame.

    The detector gets the frames in shuffled order, because their order would betray their labels.
    """
    order = np.random.default_rng(context.seed).permutation(len(frames))
    scores = np.empty(len(frames))
    scores[order] = score_in_order(detector, frames, order, context, progress_title)
    return scores


def score_in_order(
    detector: Detector,
    frames: FaceFrames,
    indices: NDArray[np.intp],
    context: Context,
    progress_title: str | None = None,
) -> Scores:
    """Score the frames at these indices, in this order, and check what the detector returns."""
    batch_size = CPU_BATCH if context.device == "cpu" else GPU_BATCH
    scores = [np.empty(0)]
    most_at_once = batch_size
    with _in_full_float32(context.device):
        for inputs in read_batches(frames, indices, batch_size, context, progress_title):
            while remaining := len(inputs[0]):
                try:
                    batch = [images[:most_at_once] for images in inputs]
                    scores.append(_checked_scores(detector, batch, context))
                    inputs = [images[most_at_once:] for images in inputs]
                except Exception as error:
                    # No score depends on its batch, so a smaller batch changes only the speed.
                    most_at_once = min(most_at_once, remaining) // 2
                    if not (most_at_once and is_out_of_memory(error)):
                        raise
    return np.concatenate(scores)


def _checked_scores(detector: Detector, inputs: list[Pixels], context: Context) -> Scores:
    score: Callable[..., Scores] = detector.score  # a `PairDetector` takes a second array
    scores, count = np.array(score(*inputs, context), dtype=np.float64), len(inputs[0])
    if scores.shape != (count,):
        raise ValueError(f"`score` returned the shape {scores.shape} for {count} images")
    if np.isinf(scores).any():
        raise NonFiniteScores("`score` returned an infinite value; use NaN for no response")
    return scores


def _in_full_float32(device: str) -> AbstractContextManager[None]:
    if device == "cpu":
        return nullcontext()
    from pad_bench.training.device import full_float32  # imports torch, which is slow

    return full_float32()


def read_batches(
    frames: FaceFrames,
    indices: NDArray[np.intp],
    batch_size: int,
    context: Context,
    progress_title: str | None = None,
) -> Iterator[list[Pixels]]:
    """Yield `read_inputs` of each batch. A thread reads the next one while the caller works."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(frames.read_inputs, indices[:batch_size])
        for start in range(0, len(indices), batch_size):
            if progress_title:
                context.progress(progress_title, start, len(indices))
            inputs, end = upcoming.result(), start + batch_size
            upcoming = reader.submit(frames.read_inputs, indices[end : end + batch_size])
            yield inputs
    if progress_title:
        context.progress(progress_title, len(indices), len(indices))
