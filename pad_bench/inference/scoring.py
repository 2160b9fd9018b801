"""The scoring loop. Every call of a detector's `score` goes through this module."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Detector, Frames, Pixels, Scores

CPU_BATCH, GPU_BATCH = 64, 256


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
    for images in read_batches(frames, indices, batch_size, context, progress_title):
        batch = np.array(detector.score(images, context), dtype=np.float64)
        if batch.shape != (len(images),):
            raise ValueError(f"`score` returned the shape {batch.shape} for {len(images)} images")
        if np.isinf(batch).any():
            raise NonFiniteScores("`score` returned an infinite value; use NaN for no response")
        scores.append(batch)
    return np.concatenate(scores)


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
