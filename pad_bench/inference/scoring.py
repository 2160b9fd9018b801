"""Has a detector score crops: shuffled, in batches, and read ahead of it."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from pad_bench.api import Context, Detector, Sample, Scores
from pad_bench.preprocessing.crop_reader import FaceFrames
from pad_bench.results.writing import FrameScores

CPU_BATCH, GPU_BATCH = 64, 256


def score_frames(
    detector: Detector, samples: Sequence[Sample], frames: FaceFrames, context: Context, what: str
) -> FrameScores:
    """Frames are shuffled, since their order betrays their labels."""
    scores: FrameScores = defaultdict(dict)
    for sample, number in frames.faceless:
        scores[samples[sample].id][number] = float("nan")
    shuffled = np.random.default_rng(context.seed).permutation(len(frames))
    size = CPU_BATCH if context.device == "cpu" else GPU_BATCH
    context.progress(what, 0, len(frames))
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(frames.read, shuffled[:size])
        for start in range(0, len(frames), size):
            batch, images = shuffled[start : start + size], upcoming.result()
            upcoming = reader.submit(frames.read, shuffled[start + size : start + 2 * size])
            values = checked_scores(detector.score(images, context), len(batch))
            for index, value in zip(batch, values.tolist(), strict=True):
                scores[samples[frames.sample[index]].id][int(frames.number[index])] = value
            context.progress(what, start + len(batch), len(frames))
    return scores


def checked_scores(returned: Any, count: int) -> Scores:
    values = np.array(returned, dtype=np.float64)
    if values.shape != (count,):
        raise ValueError(f"`score` returned the shape {values.shape} for {count} images")
    if np.isinf(values).any():
        raise ValueError("`score` returned an infinite value; use NaN for no response")
    return values
