"""Draws class-balanced training batches, and reads each one while the previous one trains."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from pad_bench.api import Context, Frames
from pad_bench.training.device import as_images, pinned, use_device


def balanced_batches(
    frames: Frames,
    per_class: int,
    context: Context,
    classes: Sequence[bool] = (False, True),
    skip: int = 0,
) -> Iterator[torch.Tensor]:
    """Yield batches without end: `per_class` bona fide images, followed by as many attacks.

    A batch is float32 (n, 3, size, size) in 0..1, on the context's device. `classes` lists the
    values of `is_attack` to draw, so `(False,)` gives bona fide images alone. The first `skip`
    batches are drawn but not read, so that a resumed training continues the same sequence.
    """
    rng = np.random.default_rng(context.seed)
    streams = [draw_frames(frames, is_attack, rng) for is_attack in classes]

    def draw_indices() -> NDArray[np.intp]:
        return np.array([next(stream) for stream in streams for _ in range(per_class)])

    def read_batch() -> torch.Tensor:
        return pinned(torch.from_numpy(frames.read(draw_indices())), context.device)

    for _ in range(skip):
        draw_indices()
    # A new thread uses the first GPU by default, and pinning would claim some of that GPU's memory.
    select_gpu = None if context.device == "cpu" else partial(use_device, context.device)
    with ThreadPoolExecutor(1, initializer=select_gpu) as reader:
        next_batch = reader.submit(read_batch)
        while True:
            pixels = next_batch.result()
            next_batch = reader.submit(read_batch)
            yield as_images(pixels, context.device)


def draw_frames(frames: Frames, is_attack: bool, rng: np.random.Generator) -> Iterator[int]:
    """Yield the indices of one class's frames without end.

    Each pass visits the class's samples in a new random order, and takes one random frame of each.
    A long video therefore has no more weight than a short video or a still.
    """
    class_frames: NDArray[np.intp] = np.flatnonzero(frames.is_attack == is_attack)
    if not len(class_frames):
        raise ValueError("balanced batches need frames of both classes")
    # The frames of a sample are adjacent, so its first frame and their count locate them all.
    _, first_frames, frame_counts = np.unique(
        frames.sample[class_frames], return_index=True, return_counts=True
    )
    while True:
        samples = rng.permutation(len(first_frames))
        offsets = rng.integers(frame_counts[samples])
        yield from class_frames[first_frames[samples] + offsets].tolist()
