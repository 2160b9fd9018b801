"""Averages the scores of each video's frames into one score for the video."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import Scores, UserError
from pad_bench.scores.reading import ScoreFile

PER_FRAME_COLUMNS = ("score", "line", "id", "text:id", "text:path")
"""The only columns in which the frames of one video may differ."""


def by_video(frames: ScoreFile) -> ScoreFile:
    """Return the scores with one row for each video, whose score is the mean of its scored frames.

    The videos are in the order of their first frames. A row without a video is kept as it is.
    """
    rows = frames.rows
    order, starts_video = _group_by_video(rows["video"].to_numpy())
    for name in rows.columns.difference([*PER_FRAME_COLUMNS, "video"]):
        _refuse_differing_frames(frames, name, order, starts_video)
    starts = np.flatnonzero(starts_video)
    means = _mean_per_video(rows["score"].to_numpy()[order], starts)

    # Each mean goes into the row of its video's first frame, and the other rows are dropped.
    first_rows = order[starts]
    scores = np.empty(len(rows))
    scores[first_rows] = means
    is_first_frame = np.zeros(len(rows), bool)
    is_first_frame[first_rows] = True
    del order, starts, means, first_rows  # frees memory before the table is copied
    videos = rows.assign(score=scores)
    if not is_first_frame.all():
        videos = videos[is_first_frame].reset_index(drop=True)

    if "id" in videos:  # the id named a frame, so only a row without a video keeps it
        videos["id"] = videos["id"].where(videos["video"] == 0, 0)
    return replace(frames, rows=videos)


def _group_by_video(
    video_hashes: NDArray[np.uint64],
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Return the row indices sorted by video, and whether each one in that order starts a video.

    A row without a video has the hash 0, and forms a group of its own.
    """
    order = np.argsort(video_hashes, kind="stable").astype(np.int32)
    sorted_hashes = video_hashes[order]
    starts_new_video = (sorted_hashes[1:] != sorted_hashes[:-1]) | (sorted_hashes[1:] == 0)
    return order, np.concatenate([[True], starts_new_video])


def _refuse_differing_frames(
    frames: ScoreFile, name: str, order: NDArray[np.int32], starts_video: NDArray[np.bool_]
) -> None:
    """Refuse a video whose frames have different values in the column `name`."""
    column = frames.rows[name]
    codes = column.cat.codes if isinstance(column.dtype, pd.CategoricalDtype) else column
    values = codes.to_numpy()[order]
    differs_from_next_frame = (values[1:] != values[:-1]) & ~starts_video[1:]
    if not differs_from_next_frame.any():
        return
    position = differs_from_next_frame.argmax()
    first_line, second_line = frames.rows["line"].to_numpy()[order[position : position + 2]]
    if "text:video" in frames.rows:
        video = frames.rows["text:video"].iloc[order[position]]
    else:
        video = frames.read_cell(second_line, "video")
    description = "label or attack" if name == "species" else name.removeprefix("text:")
    if frames.key:
        description += ", here or in the key,"
    raise UserError(
        f"{frames.source}, line {second_line}: the video {video!r} has another {description} on "
        f"line {first_line}. Correct one, or give each video its own name."
    )


def _mean_per_video(scores: Scores, starts: NDArray[np.intp]) -> Scores:
    """Return the mean of each video's scored frames, or NaN for a video without any.

    `scores` is grouped by video, and `starts` has the index at which each video begins. The sums
    are exact, so the order of the frames cannot change a mean. This overwrites NaNs in `scores`.
    """
    is_scored = ~np.isnan(scores)
    counts = np.add.reduceat(is_scored, starts, dtype=np.int32)
    # `fmax` ignores NaNs. That gives the mean of a video with at most one score, without a loop.
    means = np.fmax.reduceat(scores, starts)
    ends = np.append(starts[1:], len(scores))
    scores[~is_scored] = 0
    for video in np.flatnonzero(counts > 1):
        frame_scores = scores[starts[video] : ends[video]]
        try:
            means[video] = math.fsum(frame_scores.tolist()) / counts[video]
        except OverflowError:  # the sum is too large for a float, so divide first
            means[video] = math.fsum(frame_scores / counts[video])
    return means
