"""Finds pictures that are nearly identical, such as frames of one video or re-encoded copies.

Two pictures are compared by the correlation of their thumbnails' gradients, once for the whole
frame and once for the middle of the face. Both correlations must be high. Neither is enough alone:
a fixed backdrop makes frames similar, and look-alikes have similar faces.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy  # which loads each of its slow subpackages on first use
from numpy.typing import NDArray

from pad_bench.api import Box, Crop, Sample
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing

FRAME_PIXELS = 32
"""The side of a whole frame's thumbnail."""
FACE_PIXELS = 18
"""The side of a face's thumbnail, before its margin is removed."""
FACE_MARGIN = 3
"""The pixels that are removed from each edge of a face's thumbnail, leaving only its middle."""
MIN_MASK_PIXELS = 6
"""The minimum side of the face's region within a frame's thumbnail."""
MIN_SIMILAR_CORRELATION = 0.9
"""The correlation that both the faces and the frames of similar pictures must reach.

The frames are compared at half their thumbnails' size, where a small movement does not show.
Different people of the London Set, who were photographed in one studio, reach 0.89.
"""
MIN_COPY_FRAME_CORRELATION = 0.97
"""The correlation that the frames of two copies must reach, at their thumbnails' full size."""
MIN_COPY_BEST_CORRELATION = 0.985
"""The correlation that either the frames or the faces of two copies must reach.

Drawn look-alikes reach 0.98, and re-encoded copies 0.99.
"""
MAX_PICTURES_FOR_ALL_PAIRS = 16_000
"""Up to this many pictures, every pair is compared. Larger sets are divided by random trees."""
TREE_COUNT = 8
LEAF_SIZE = 1000
"""The most pictures in a leaf of a tree. It is also the batch size of the matrix products."""

Indices = NDArray[np.intp]
Greys = NDArray[np.uint8]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Thumbnails:
    """Small greyscale versions of each readable sample's middle frame."""

    samples: list[Sample]
    """The readable samples, sorted by id. Each array has one row for each, in this order."""
    frames: Greys
    """The whole frames, with the shape (samples, FRAME_PIXELS, FRAME_PIXELS)."""
    faces: Greys
    """The middle of each face, or the middle of the frame if it shows no face."""
    face_masks: NDArray[np.bool_]
    """True for the pixels of `frames` that cover the middle of the face."""

    @classmethod
    def from_samples(cls, samples: Sequence[Sample], digests: Mapping[str, str]) -> Self:
        """Make the thumbnails of these samples, through the crop cache. Skip unreadable ones."""
        frame_pipeline = InputPipeline(Preprocessing(Crop(FRAME_PIXELS), frames=1), digests)
        face_pipeline = InputPipeline(Preprocessing(Crop(FACE_PIXELS), frames=1), digests)
        frame_cache = frame_pipeline.cache
        face_cache = face_pipeline.cache

        unreadable = frame_cache.prepare([as_whole_frame(sample) for sample in samples])
        readable = [sample for sample in samples if sample.id not in unreadable]
        readable.sort(key=lambda sample: sample.id)
        face_cache.prepare(readable)
        face_samples = [
            sample if face_cache.has_face(sample) else as_whole_frame(sample) for sample in readable
        ]
        frame_samples = [as_whole_frame(sample) for sample in readable]

        masks = np.empty((len(readable), FRAME_PIXELS, FRAME_PIXELS), bool)
        for mask, face_sample, frame_sample in zip(masks, face_samples, frame_samples, strict=True):
            face_box = face_cache.index(face_sample)[0].box
            frame_box = frame_cache.index(frame_sample)[0].box
            mask[:] = _face_mask(face_box, frame_box)

        middle = slice(FACE_MARGIN, -FACE_MARGIN)
        faces = _read_as_grey(face_samples, face_pipeline)[:, middle, middle]
        frames = _read_as_grey(frame_samples, frame_pipeline)
        return cls(readable, frames, faces, masks)

    def similarity(self, one: int, other: int) -> float:
        """Return the correlation between the whole frames at these two indices, at most 1."""
        first, second = _gradients(self.frames[[one, other]])
        return min(float(first @ second), 1)


class SimilarityGroups(NamedTuple):
    """The group number of each picture, under a looser and a stricter rule for a match.

    Matches are transitive, so a group is a chain in which each picture matches the next.
    """

    similar: Indices
    """The groups of similar pictures, such as the frames of one video."""
    copies: Indices
    """The groups of copies of one picture."""


def similarity_groups(thumbnails: Thumbnails, is_query: NDArray[np.bool_]) -> SimilarityGroups:
    """Group the pictures that are nearly identical.

    `is_query` marks the pictures to find matches for. Two unmarked pictures are not compared.
    """
    similar_groups = copy_groups = np.arange(len(is_query))
    for leaf in _leaves(thumbnails):
        frames = thumbnails.frames[leaf]
        face_gradients = _gradients(thumbnails.faces[leaf])
        coarse_gradients = _gradients(_at_half_size(frames))
        fine_gradients = _gradients(frames)
        leaf_queries = np.flatnonzero(is_query[leaf])
        # Each matrix below has a row for each query, and a column for each picture in the leaf.
        for start in range(0, len(leaf_queries), LEAF_SIZE):
            queries = leaf_queries[start : start + LEAF_SIZE]

            # The cheap comparison at half size comes first, and rules out most queries.
            frames_match = coarse_gradients[queries] @ coarse_gradients.T >= MIN_SIMILAR_CORRELATION
            frames_match[np.arange(len(queries)), queries] = False  # no picture matches itself
            has_match = frames_match.any(axis=1)
            if not has_match.any():
                continue
            queries = queries[has_match]
            frames_match = frames_match[has_match]

            # The faces are compared in two ways, and the higher correlation counts: as separate
            # crops, and as the same region of both frames if those frames are similar.
            frame_correlation = fine_gradients[queries] @ fine_gradients.T
            region_correlation = _masked_correlation(
                fine_gradients[queries], thumbnails.face_masks[leaf[queries]], fine_gradients
            )
            region_correlation[frame_correlation < MIN_SIMILAR_CORRELATION] = 0
            face_correlation = np.maximum(
                face_gradients[queries] @ face_gradients.T, region_correlation
            )

            is_similar = frames_match & (face_correlation >= MIN_SIMILAR_CORRELATION)
            is_copy = (
                is_similar
                & (frame_correlation >= MIN_COPY_FRAME_CORRELATION)
                & (np.maximum(frame_correlation, region_correlation) >= MIN_COPY_BEST_CORRELATION)
            )
            similar_groups = _merge_groups(similar_groups, leaf[queries], leaf, is_similar)
            copy_groups = _merge_groups(copy_groups, leaf[queries], leaf, is_copy)
    return SimilarityGroups(similar_groups, copy_groups)


def as_whole_frame(sample: Sample) -> Sample:
    """Return a copy of the sample whose crop is the whole frame instead of the face."""
    return replace(sample, face="whole")


def _read_as_grey(samples: Sequence[Sample], pipeline: InputPipeline) -> Greys:
    frames = pipeline.cached_frames(samples)
    size = pipeline.preprocessing.crop.size
    greys = np.empty((len(frames), size, size), np.uint8)
    for index in range(len(frames)):
        greys[index] = frames.read(np.array([index]))[0].mean(axis=2).round()
    return greys


def _face_mask(face: Box | None, frame: Box | None) -> NDArray[np.bool_]:
    """Return a mask of the pixels in a frame's thumbnail that cover the middle of the face.

    The middle is two thirds of the face box's width and height, and at least `MIN_MASK_PIXELS`.
    """
    assert face is not None
    assert frame is not None
    # All positions are fractions of the frame's width or height.
    pixel_centres = (np.arange(FRAME_PIXELS) + 0.5) / FRAME_PIXELS

    def axis_mask(face_start: float, face_length: float, frame_length: float) -> NDArray[np.bool_]:
        face_centre = (face_start + face_length / 2) / frame_length
        radius = max(face_length / frame_length / 3, MIN_MASK_PIXELS / FRAME_PIXELS / 2)
        return np.abs(pixel_centres - face_centre) <= radius

    rows = axis_mask(face.y, face.height, frame.height)
    columns = axis_mask(face.x, face.width, frame.width)
    return np.outer(rows, columns)


def _masked_correlation(queries: Floats, masks: NDArray[np.bool_], others: Floats) -> Floats:
    """Return the correlation of each query with each other picture, within the query's face mask.

    `queries` and `others` come from `_gradients`. The face detector's box varies a little between
    two copies of a picture, so their face crops are not aligned. This uses one box for both.
    """
    # The masks get the layout of the gradients: vertical differences, then horizontal ones.
    vertical = masks[:, 1:].reshape(len(masks), -1)
    horizontal = masks[:, :, 1:].reshape(len(masks), -1)
    weights = np.hstack([vertical, horizontal])
    masked = queries * weights
    # For each pair, the product of the two squared norms within the mask.
    squared_norms = np.square(masked).sum(axis=1, keepdims=True) * (weights @ np.square(others).T)
    return np.asarray(masked @ others.T / np.sqrt(np.maximum(squared_norms, 1e-20)))


def _at_half_size(frames: Greys) -> Floats:
    """Shrink the frames' thumbnails by averaging each block of 2 x 2 pixels."""
    half = FRAME_PIXELS // 2
    return np.asarray(frames.reshape(-1, half, 2, half, 2).mean(axis=(2, 4), dtype=np.float32))


def _gradients(greys: Greys | Floats) -> Floats:
    """Return one row for each picture, with its vertical and then its horizontal differences.

    A row has unit length unless its picture is flat, so a dot product of rows is a correlation.
    """
    levels = greys.astype(np.float32)
    rows = np.hstack([np.diff(levels, axis=axis).reshape(len(levels), -1) for axis in (1, 2)])
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))


def _leaves(thumbnails: Thumbnails) -> Iterator[Indices]:
    """Yield the subsets of the pictures within which all pairs are to be compared.

    A small set is yielded whole. A large one is divided by random projection trees, so that the
    time does not grow quadratically. Each tree halves the pictures again and again, along random
    directions. Two similar pictures are close along every direction, so they are likely to share
    a leaf in at least one tree.
    """
    count = len(thumbnails.samples)
    if count == 0:
        return
    if count <= MAX_PICTURES_FOR_ALL_PAIRS:
        yield np.arange(count)
        return
    depth = int(np.ceil(np.log2(count / LEAF_SIZE)))
    projections = _random_projections(thumbnails, TREE_COUNT * depth)
    for tree in range(TREE_COUNT):
        leaves = [np.arange(count)]
        for level in range(depth):
            projection = projections[:, tree * depth + level]
            halves = []
            for leaf in leaves:
                sorted_leaf = leaf[np.argsort(projection[leaf], kind="stable")]
                halves += np.array_split(sorted_leaf, 2)
            leaves = halves
        yield from leaves


def _random_projections(thumbnails: Thumbnails, direction_count: int) -> Floats:
    """Project the pictures' gradients onto random directions, as a (pictures, directions) array."""
    projections = []
    for start in range(0, len(thumbnails.samples), LEAF_SIZE):
        batch = slice(start, start + LEAF_SIZE)
        frames = _at_half_size(thumbnails.frames[batch])
        rows = np.hstack([_gradients(frames), _gradients(thumbnails.faces[batch])])
        # The seed is fixed, so that every batch gets the same directions.
        generator = np.random.default_rng(0)
        directions = generator.standard_normal((rows.shape[1], direction_count), np.float32)
        projections.append(rows @ directions)
    return np.concatenate(projections)


def _merge_groups(
    groups: Indices, queries: Indices, others: Indices, is_match: NDArray[np.bool_]
) -> Indices:
    """Return each picture's group number after merging the groups of all matching pictures.

    `is_match[i, j]` says whether the pictures `queries[i]` and `others[j]` match.
    """
    rows, columns = np.nonzero(is_match)
    if not len(rows):
        return groups
    # In this graph, each node is a group and each edge is a match.
    edges = groups[queries[rows]], groups[others[columns]]
    graph = scipy.sparse.coo_array(
        (np.ones(len(rows), bool), edges), shape=(len(groups), len(groups))
    )
    _, new_group_numbers = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.asarray(new_group_numbers[groups], np.intp)
