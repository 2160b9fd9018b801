"""Measures the cues: properties of a sample, such as its size, that do not show the face itself.

A cue that tells the classes apart is a shortcut, unless the attack really alters it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Crop, Sample, UserError
from pad_bench.media.encoding import Encoding, encoding_of
from pad_bench.media.frames import sample_frames
from pad_bench.parallel import map_threads
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.unreadable import note_unreadable

CUES = (
    "image-size",
    "format",
    "jpeg-tables",
    "frame-rate",
    "face-size",
    "face-position",
    "background",
)
CROP_SIZE = 32
"""The size of the crops that are made to find the faces. Only their face boxes are used."""
GRID_SIZE = 16
"""For the background, a frame is divided into this many rows and columns of cells."""
HEAD_RADIUS = 0.62
"""The radii of the ellipse that covers the head, as a share of the face box's width and height."""
NECK_HALF_WIDTH = 0.36
"""Half the width of the strip that covers the neck, as a share of the face box's width."""
MIN_BACKGROUND_SHARE = 0.95
"""A cell is used only if it shows the background in more than this share of the samples."""
JPEG_FEATURE_COUNT = 5

Features = NDArray[np.float32]
"""The values of one cue, with shape (samples, features)."""


@dataclass(frozen=True)
class Cues:
    """The cues of a dataset's readable samples."""

    ids: list[str]
    """The samples' ids, in the order of the arrays' rows."""
    features: dict[str, Features]
    """The features of each cue. A row has NaN if the cue does not apply to that sample."""
    has_face: NDArray[np.bool_]


class _SampleProperties(NamedTuple):
    """What is read from one sample, to compute its cues from."""

    size: tuple[int, int]
    encoding: Encoding
    box: NDArray[np.float64]
    """The face's centre x, centre y, width and height, as shares of the frame's width and height.

    All four are NaN if no face was found, or if the sample is already a face crop.
    """
    has_face: bool
    cells: NDArray[np.uint8]
    """The mean colour of each cell of the grid, with shape (GRID_SIZE, GRID_SIZE, 3)."""


def measure_cues(samples: Sequence[Sample], digests: Mapping[str, str], frames: int) -> Cues:
    """Return the cues of the readable samples, looking for the face in `frames` frames of each."""
    crops = CropCache(Preprocessing(Crop(CROP_SIZE), frames), digests)
    unreadable = crops.prepare(samples)
    note_unreadable(samples, unreadable)
    readable = [sample for sample in samples if sample.id not in unreadable]
    if not readable:
        raise UserError("No file can be read. `padbench data check` gives the causes.")

    properties = map_threads(
        "Measuring cues", lambda sample: _read_properties(sample, crops), readable
    )
    encodings = [each.encoding for each in properties]
    boxes = np.array([each.box for each in properties])
    sizes = np.array([each.size for each in properties]).reshape(-1, 2)
    cells = np.array([each.cells for each in properties])
    # As a share of the frame's area, so that this cue does not repeat the frame's size or shape.
    face_areas = boxes[:, 2:].prod(axis=1, keepdims=True)
    features = {
        "image-size": np.log(sizes),
        "format": _format_features(encodings),
        "jpeg-tables": [_jpeg_features(encoding) for encoding in encodings],
        "frame-rate": [_frame_rate_features(encoding) for encoding in encodings],
        "face-size": np.log(face_areas) / 2,
        "face-position": boxes[:, :2],
        "background": _background_features(cells, boxes),
    }
    return Cues(
        ids=[sample.id for sample in readable],
        features={cue: np.array(features[cue], np.float32) for cue in CUES},
        has_face=np.array([each.has_face for each in properties]),
    )


def _read_properties(sample: Sample, crops: CropCache) -> _SampleProperties:
    """Return the properties of a sample's middle frame, with the median of all its face boxes."""
    _, image = next(sample_frames(sample.path, 1))
    face_boxes = [frame.box for frame in crops.index(sample) if frame.box]
    box = np.full(4, np.nan)
    if face_boxes and sample.face != "whole":
        box = np.median(face_boxes, axis=0) / np.tile(image.size, 2)
        box[:2] += box[2:] / 2  # from the top left corner to the centre
    cells = np.asarray(image.resize((GRID_SIZE, GRID_SIZE), Image.Resampling.BOX))
    return _SampleProperties(image.size, encoding_of(sample.path), box, bool(face_boxes), cells)


def _format_features(encodings: Sequence[Encoding]) -> list[list[bool]]:
    """Return whether each file has each of the traits that only some of the files have."""
    traits = [encoding.traits for encoding in encodings]
    # If all files are alike, one constant column keeps the cue in the table, at chance level.
    columns = sorted(set.union(*traits) - set.intersection(*traits)) or [""]
    return [[column in file_traits for column in columns] for file_traits in traits]


def _jpeg_features(encoding: Encoding) -> list[float]:
    """Return a JPEG's coarseness of quantisation and chroma subsampling. Other files get NaN.

    The coarseness is the log of the mean entry. It is taken of the first table (luminance) and the
    last one (colour), each over its first 8 entries (low frequencies) and over all 64.
    """
    if not encoding.tables:
        return [np.nan] * JPEG_FEATURE_COUNT
    coarseness = [
        np.log(np.mean(table[:entries]))
        for table in (encoding.tables[0], encoding.tables[-1])
        for entries in (8, 64)
    ]
    return [*coarseness, encoding.subsampling]


def _frame_rate_features(encoding: Encoding) -> list[float]:
    return [round(encoding.frame_rate, 1) if encoding.frame_rate else np.nan]


def _background_features(cells: NDArray[np.uint8], boxes: NDArray[np.float64]) -> Features:
    """Return the background's overall colour and contrast, and the grey level of each of its cells.

    The background consists of the cells that are clear of the head and neck in nearly all samples.
    All samples use the same cells, so that this cue does not repeat the position of the face.
    """
    is_clear = _clear_of_head_and_neck(boxes)
    has_box = ~np.isnan(boxes[:, 0])
    is_background = is_clear[has_box].sum(axis=0) > MIN_BACKGROUND_SHARE * has_box.sum()
    if not is_background.any():
        return np.full((len(cells), 1), np.nan, np.float32)

    colours = cells[:, is_background].astype(np.float32)  # (samples, cells, 3)
    is_clear = is_clear[:, is_background, None]  # (samples, cells, 1)
    with np.errstate(invalid="ignore"):  # a sample without a clear cell gets NaN
        mean_colour = ((colours * is_clear).sum(axis=1) / is_clear.sum(axis=1)).astype(np.float32)
    # Where a sample's head covers one of the cells, its mean colour fills in.
    colours = np.where(is_clear, colours, mean_colour[:, None])

    greys = colours.mean(axis=2)
    tint = mean_colour - mean_colour.mean(axis=1, keepdims=True)
    contrast = greys.std(axis=1, keepdims=True)
    overall = np.concatenate([mean_colour, tint, contrast], axis=1)
    # The trees pick features at random, so the many cells would crowd out the few overall features.
    # Repeating these gives both groups about the same number of columns.
    repeats = max(1, greys.shape[1] // overall.shape[1])
    return np.concatenate([np.tile(overall, repeats), greys], axis=1)


def _clear_of_head_and_neck(boxes: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return which cells touch neither head nor neck, with shape (samples, rows, columns).

    A sample without a face box has no such cell.
    """
    cell_x = (np.arange(GRID_SIZE) + 0.5) / GRID_SIZE
    cell_y = cell_x[:, None]
    half_cell = 0.5 / GRID_SIZE
    face_x, face_y, width, height = boxes.T[:, :, None, None]
    # The distance from the face's centre to the nearest point of each cell, in face sizes.
    distance_x = (np.abs(cell_x - face_x) - half_cell).clip(0) / width
    distance_y = (np.abs(cell_y - face_y) - half_cell).clip(0) / height
    clear_of_head = np.hypot(distance_x, distance_y) > HEAD_RADIUS
    clear_of_neck = (distance_x > NECK_HALF_WIDTH) | (cell_y < face_y)
    is_clear: NDArray[np.bool_] = clear_of_head & clear_of_neck
    return is_clear
