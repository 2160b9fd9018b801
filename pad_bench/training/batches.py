"""Balanced training batches, read ahead of the step that needs them."""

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
    """Endless batches on the device: `per_class` bona fide images, then as many attacks.

    `classes` has the labels to draw. The first `skip` batches are passed over unread.
    """
    rng = np.random.default_rng(context.seed)
    streams = [draw_frames(frames, is_attack, rng) for is_attack in classes]

    def draw() -> NDArray[np.intp]:
        return np.array([next(stream) for stream in streams for _ in range(per_class)])

    def read() -> torch.Tensor:
        return pinned(torch.from_numpy(frames.read(draw())), context.device)

    for _ in range(skip):
        draw()
    # A new thread starts on the first GPU, and pinning there would claim some of its memory.
    start = None if context.device == "cpu" else partial(use_device, context.device)
    with ThreadPoolExecutor(1, initializer=start) as reader:
        upcoming = reader.submit(read)
        while True:
            pixels, upcoming = upcoming.result(), reader.submit(read)
            yield as_images(pixels, context.device)


def draw_frames(frames: Frames, is_attack: bool, rng: np.random.Generator) -> Iterator[int]:
    """Go round one class's samples in random order, taking a random frame of each.

    So a long video weighs no more than a short one or a still.
    """
    members: NDArray[np.intp] = np.flatnonzero(frames.is_attack == is_attack)
    if not len(members):
        raise ValueError("balanced batches need frames of both classes")
    _, first, length = np.unique(frames.sample[members], return_index=True, return_counts=True)
    while True:
        order = rng.permutation(len(first))
        yield from members[first[order] + rng.integers(length[order])].tolist()
