"""Finds pictures that are nearly identical, such as frames of one video or re-encoded copies.

Two pictures are compared by the correlation of their thumbnails' gradients, once for the whole
frame and once for the middle of the face. Both must be alike: a fixed backdrop alone makes frames
so, and look-alikes' faces are.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pad_bench.api import Box, Crop, Sample
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing

FRAME_PIXELS, FACE_PIXELS, FACE_MARGIN = 32, 18, 3
MIN_MASK_PIXELS = 6
MIN_SIMILAR = 0.9
"""For the faces, and for the frames at half their size, where a small movement does not show.

Different people of the London Set, in one studio, reach 0.89.
"""
MIN_COPY_FRAME, MIN_COPY_EITHER = 0.97, 0.985
"""For copies: the frames' correlation, and the greater of the frames' and the faces'.

Drawn look-alikes reach 0.98, and re-encoded copies 0.99.
"""
MAX_COMPARED_ALL = 16_000
"""Up to this many pictures, every pair is compared."""
TREES, LEAF_SIZE = 8, 1000
"""A larger set is divided into leaves of like pictures, in several random ways."""

Indices = NDArray[np.intp]
Greys = NDArray[np.uint8]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Thumbnails:
    """The middle frame of each readable sample, in grey."""

    samples: list[Sample]
    frames: Greys
    faces: Greys
    """The middle of the face, or of the frame if it shows none."""
    face_masks: NDArray[np.bool_]
    """Which pixels of `frames` that is."""

    @classmethod
    def of(cls, samples: Sequence[Sample], digests: Mapping[str, str]) -> Self:
        frame_pipeline = InputPipeline(Preprocessing(Crop(FRAME_PIXELS), 1), digests)
        face_pipeline = InputPipeline(Preprocessing(Crop(FACE_PIXELS), 1), digests)
        frame_crops, face_crops = frame_pipeline.cache, face_pipeline.cache
        unreadable = frame_crops.prepare([replace(sample, face="whole") for sample in samples])
        readable = sorted((s for s in samples if s.id not in unreadable), key=lambda s: s.id)
        face_crops.prepare(readable)
        faces = [s if face_crops.has_face(s) else replace(s, face="whole") for s in readable]
        frames = [replace(sample, face="whole") for sample in readable]
        middle = slice(FACE_MARGIN, -FACE_MARGIN)
        masks = np.empty((len(readable), FRAME_PIXELS, FRAME_PIXELS), bool)
        for mask, face, frame in zip(masks, faces, frames, strict=True):
            mask[:] = _face_mask(face_crops.index(face)[0].box, frame_crops.index(frame)[0].box)
        face_greys = _greys(faces, face_pipeline)[:, middle, middle]
        return cls(readable, _greys(frames, frame_pipeline), face_greys, masks)

    def similarity(self, one: int, other: int) -> float:
        first, second = _gradients(self.frames[[one, other]])
        return min(float(first @ second), 1)


class SimilarityGroups(NamedTuple):
    """Each picture's group as a number. A group is a chain of pictures, each like the next."""

    similar: Indices
    copies: Indices


def similarity_groups(thumbnails: Thumbnails, sought: NDArray[np.bool_]) -> SimilarityGroups:
    """Group the pictures. Only pairs of which at least one is `sought` are compared."""
    similar = copies = np.arange(len(sought))
    for members in _leaves(thumbnails):
        frames = thumbnails.frames[members]
        faces = _gradients(thumbnails.faces[members])
        coarse, fine = _gradients(_halved(frames)), _gradients(frames)
        own = np.flatnonzero(sought[members])
        for start in range(0, len(own), LEAF_SIZE):
            rows = own[start : start + LEAF_SIZE]
            frames_alike = coarse[rows] @ coarse.T >= MIN_SIMILAR
            frames_alike[np.arange(len(rows)), rows] = False
            matched = frames_alike.any(axis=1)
            if not matched.any():
                continue
            rows, frames_alike = rows[matched], frames_alike[matched]
            of_frames = fine[rows] @ fine.T
            in_place = _within_masks(fine[rows], thumbnails.face_masks[members[rows]], fine)
            in_place[of_frames < MIN_SIMILAR] = 0
            of_faces = np.maximum(faces[rows] @ faces.T, in_place)
            is_similar = frames_alike & (of_faces >= MIN_SIMILAR)
            is_copy = is_similar & (of_frames >= MIN_COPY_FRAME)
            is_copy &= np.maximum(of_frames, in_place) >= MIN_COPY_EITHER
            similar = _merged(similar, members[rows], members, is_similar)
            copies = _merged(copies, members[rows], members, is_copy)
    return SimilarityGroups(similar, copies)


def _greys(samples: Sequence[Sample], pipeline: InputPipeline) -> Greys:
    frames, size = pipeline.cached_frames(samples), pipeline.preprocessing.crop.size
    greys = np.empty((len(frames), size, size), np.uint8)
    for index in range(len(frames)):
        greys[index] = frames.read(np.array([index]))[0].mean(axis=2).round()
    return greys


def _face_mask(face: Box | None, frame: Box | None) -> NDArray[np.bool_]:
    """The middle two thirds of the face's box, and at least MIN_MASK_PIXELS on each side."""
    assert face is not None
    assert frame is not None
    centres = (np.arange(FRAME_PIXELS) + 0.5) / FRAME_PIXELS

    def inside(start: float, length: float, whole: float) -> NDArray[np.bool_]:
        reach = max(length / whole / 3, MIN_MASK_PIXELS / FRAME_PIXELS / 2)
        return np.abs(centres - (start + length / 2) / whole) <= reach

    return np.outer(
        inside(face.y, face.height, frame.height), inside(face.x, face.width, frame.width)
    )


def _within_masks(rows: Floats, masks: NDArray[np.bool_], others: Floats) -> Floats:
    """The correlation of each of `rows` with each of `others`, within that row's face mask.

    A face finder's box jitters between two copies of a picture. This takes one box for both.
    """
    weights = np.hstack([part.reshape(len(masks), -1) for part in (masks[:, 1:], masks[:, :, 1:])])
    masked = rows * weights
    squares = np.square(masked).sum(axis=1, keepdims=True) * (weights @ np.square(others).T)
    return np.asarray(masked @ others.T / np.sqrt(np.maximum(squares, 1e-20)))


def _halved(frames: Greys) -> Floats:
    half = FRAME_PIXELS // 2
    return np.asarray(frames.reshape(-1, half, 2, half, 2).mean(axis=(2, 4), dtype=np.float32))


def _gradients(greys: Greys | Floats) -> Floats:
    """One row for each picture. It has unit length, unless the picture is flat."""
    levels = greys.astype(np.float32)
    rows = np.hstack([np.diff(levels, axis=axis).reshape(len(levels), -1) for axis in (1, 2)])
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))


def _leaves(thumbnails: Thumbnails) -> Iterator[Indices]:
    """The sets within which all pairs are compared, so that time does not grow quadratically.

    Each tree halves the pictures again and again, along random directions. Two like pictures lie
    close along every direction, so they are likely to share a leaf in some tree.
    """
    count = len(thumbnails.samples)
    if count <= MAX_COMPARED_ALL:
        if count:
            yield np.arange(count)
        return
    depth = int(np.ceil(np.log2(count / LEAF_SIZE)))
    places = _random_projections(thumbnails, TREES * depth)
    for tree in range(TREES):
        leaves = [np.arange(count)]
        for along in places[:, tree * depth : (tree + 1) * depth].T:
            ordered = (leaf[np.argsort(along[leaf], kind="stable")] for leaf in leaves)
            leaves = [half for leaf in ordered for half in np.array_split(leaf, 2)]
        yield from leaves


def _random_projections(thumbnails: Thumbnails, count: int) -> Floats:
    places = []
    for start in range(0, len(thumbnails.samples), LEAF_SIZE):
        part = slice(start, start + LEAF_SIZE)
        frames, faces = _halved(thumbnails.frames[part]), thumbnails.faces[part]
        rows = np.hstack([_gradients(frames), _gradients(faces)])
        directions = np.random.default_rng(0).standard_normal((rows.shape[1], count), np.float32)
        places.append(rows @ directions)
    return np.concatenate(places)


def _merged(groups: Indices, rows: Indices, columns: Indices, joins: NDArray[np.bool_]) -> Indices:
    """The groups, once each picture of `rows` has joined those of `columns` that `joins` marks."""
    row, column = np.nonzero(joins)
    if not len(row):
        return groups
    edges = groups[rows[row]], groups[columns[column]]
    graph = coo_array((np.ones(len(row), bool), edges), shape=(len(groups), len(groups)))
    return np.asarray(connected_components(graph, directed=False)[1][groups], np.intp)
