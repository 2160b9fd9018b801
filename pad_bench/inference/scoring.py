"""The scoring loop. Every call of a detector's `score` goes through this module."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Detector, Frames, Pixels, Scores
from pad_bench.training.hardware import is_out_of_memory

CPU_BATCH, GPU_BATCH = 64, 512


class NonFiniteScores(ValueError):
    """A detector's scores are infinite, or all NaN, as they are after a training has diverged."""


def score_frames(
    detector: Detector, frames: Frames, context: Context, progress_title: str | None = None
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
    frames: Frames,
    indices: NDArray[np.intp],
    context: Context,
    progress_title: str | None = None,
) -> Scores:
    """Score the frames at these indices, in this order, and check what the detector returns."""
    batch_size = CPU_BATCH if context.device == "cpu" else GPU_BATCH
    scores = [np.empty(0)]
    most_at_once = batch_size
    with _in_full_float32(context.device):
        for images in read_batches(frames, indices, batch_size, context, progress_title):
            while len(images):
                try:
                    scores.append(_checked_scores(detector, images[:most_at_once], context))
                    images = images[most_at_once:]
                except Exception as error:
                    # No score depends on its batch, so a smaller batch changes only the speed.
                    most_at_once = min(most_at_once, len(images)) // 2
                    if not (most_at_once and is_out_of_memory(error)):
                        raise
    return np.concatenate(scores)


def _checked_scores(detector: Detector, images: Pixels, context: Context) -> Scores:
    scores = np.array(detector.score(images, context), dtype=np.float64)
    if scores.shape != (len(images),):
        raise ValueError(f"`score` returned the shape {scores.shape} for {len(images)} images")
    if np.isinf(scores).any():
        raise NonFiniteScores("`score` returned an infinite value; use NaN for no response")
    return scores


def _in_full_float32(device: str) -> AbstractContextManager[None]:
    if device == "cpu":
        return nullcontext()
    from pad_bench.training.device import full_float32  # imports torch, which is slow

    return full_float32()


def read_batches(
    frames: Frames,
    indices: NDArray[np.intp],
    batch_size: int,
    context: Context,
    progress_title: str | None = None,
) -> Iterator[Pixels]:
    """Yield these frames in batches. A thread reads the next batch while the caller works."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(frames.read, indices[:batch_size])
        for start in range(0, len(indices), batch_size):
            if progress_title:
                context.progress(progress_title, start, len(indices))
            images, end = upcoming.result(), start + batch_size
            upcoming = reader.submit(frames.read, indices[end : end + batch_size])
            yield images
    if progress_title:
        context.progress(progress_title, len(indices), len(indices))
