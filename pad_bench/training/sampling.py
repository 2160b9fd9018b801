"""Chooses the frames of each training batch. It reads no pixels, and does not import torch.

Each pass visits the samples in a new random order, and takes one random frame of each. A long
video therefore has no more weight than a short video or a still.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Frames

Indices: TypeAlias = NDArray[np.intp]


def balanced_indices(
    frames: Frames,
    per_class: int,
    rng: np.random.Generator,
    *,
    by: str | None = None,
    classes: Sequence[bool] | None = None,
) -> Iterator[Indices]:
    """Yield batches without end: `per_class` bona fide frames, followed by as many attacks.

    With `by`, the groups of that name take turns within each class, and the frames without a group
    count as one more. `classes` lists the values of `is_attack` to draw, by default those present.
    """
    if classes is None:
        classes = np.unique(frames.is_attack).tolist()
    streams = []
    for is_attack in classes:
        members = np.flatnonzero(frames.is_attack == is_attack)
        if not len(members):
            raise ValueError("balanced batches need frames of both classes")
        if not by:
            streams.append(_draw_frames(frames, members, rng))
        else:
            groups = _split_by_group(members, frames.groups(by)[members])
            streams.append(_in_turns([_draw_frames(frames, group, rng) for group in groups], rng))
    while True:
        yield np.array([index for stream in streams for index in islice(stream, per_class)])


def random_indices(frames: Frames, count: int, rng: np.random.Generator) -> Iterator[Indices]:
    """Yield batches of `count` frames without end. All samples are equally likely."""
    stream = _draw_frames(frames, np.arange(len(frames)), rng)
    while True:
        yield np.array(list(islice(stream, count)))


def _draw_frames(frames: Frames, members: Indices, rng: np.random.Generator) -> Iterator[int]:
    """Yield some of the frames without end. `members` has their indices, in rising order."""
    # The frames of a sample are adjacent, so its first frame and their count locate them all.
    _, first_frames, frame_counts = np.unique(
        frames.sample[members], return_index=True, return_counts=True
    )
    while True:
        samples = rng.permutation(len(first_frames))
        offsets = rng.integers(frame_counts[samples])
        yield from members[first_frames[samples] + offsets].tolist()


def _split_by_group(members: Indices, groups: Indices) -> list[Indices]:
    order = np.argsort(groups, kind="stable")
    return np.split(members[order], np.flatnonzero(np.diff(groups[order])) + 1)


def _in_turns(streams: Sequence[Iterator[int]], rng: np.random.Generator) -> Iterator[int]:
    """Yield one frame of each stream in a random order, over and over."""
    while True:
        for position in rng.permutation(len(streams)):
            yield next(streams[position])
