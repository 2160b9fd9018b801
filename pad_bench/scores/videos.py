"""From frames' scores to videos'."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import Scores, UserError
from pad_bench.scores.reading import ScoreFile


def by_video(frames: ScoreFile) -> ScoreFile:
    """One row for each video, where its first frame was, with the mean of its scored frames."""
    rows = frames.rows
    order, starts = _runs(rows["video"].to_numpy())
    for name in rows.columns.difference(["score", "line", "id", "text:id", "video"]):
        _refuse_disagreement(frames, name, order, starts)
    firsts = np.flatnonzero(starts)
    means = _means(rows["score"].to_numpy()[order], firsts)
    scores, is_first = np.empty(len(rows)), np.zeros(len(rows), bool)
    scores[order[firsts]], is_first[order[firsts]] = means, True
    del order, firsts, means
    videos = rows.assign(score=scores)
    if not is_first.all():
        videos = videos[is_first].reset_index(drop=True)
    if "id" in videos:  # it was a frame's; only a row without a video keeps it
        videos["id"] = videos["id"].where(videos["video"] == 0, 0)
    return replace(frames, rows=videos)


def _runs(videos: NDArray[np.uint64]) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The order that brings each video's frames together, and where a video starts in it."""
    order = np.argsort(videos, kind="stable").astype(np.int32)
    videos = videos[order]
    return order, np.concatenate([[True], (videos[1:] != videos[:-1]) | (videos[1:] == 0)])


def _refuse_disagreement(
    frames: ScoreFile, name: str, order: NDArray[np.int32], starts: NDArray[np.bool_]
) -> None:
    column = frames.rows[name]
    codes = column.cat.codes if isinstance(column.dtype, pd.CategoricalDtype) else column
    values = codes.to_numpy()[order]
    if (differs := (values[1:] != values[:-1]) & ~starts[1:]).any():
        first, second = frames.rows["line"].to_numpy()[order[differs.argmax() :][:2]]
        what = "label or attack" if name == "species" else name.removeprefix("text:")
        raise UserError(
            f"{frames.source}, line {second}: the video {frames.cell(second, 'video')!r} has "
            f"another {what} on line {first}. Correct one, or give each video its own name."
        )


def _means(scores: Scores, firsts: NDArray[np.intp]) -> Scores:
    """Exact sums, so that the order of the rows cannot matter."""
    scored = ~np.isnan(scores)
    counts = np.add.reduceat(scored, firsts, dtype=np.int32)
    means = np.fmax.reduceat(scores, firsts)  # right for one scored frame, and for none
    ends = np.append(firsts[1:], len(scores))
    scores[~scored] = 0
    for video in np.flatnonzero(counts > 1):
        frames = scores[firsts[video] : ends[video]]
        try:
            means[video] = math.fsum(frames.tolist()) / counts[video]
        except OverflowError:
            means[video] = math.fsum(frames / counts[video])
    return means


def mean_score(frames: Scores) -> float:
    """One video's score. NaN if no frame has any."""
    return float(_means(frames.copy(), np.zeros(1, np.intp))[0]) if len(frames) else math.nan
