"""What can be told of each sample without looking at the face."""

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
    *("image-size", "format", "jpeg-tables", "frame-rate"),
    *("face-size", "face-position", "background"),
)
GRID = 16
HEAD, NECK = 0.62, 0.36
"""The head's radii and half the neck's width, in sides of the face box."""
Features = NDArray[np.float32]


@dataclass(frozen=True)
class Cues:
    """Of the readable samples."""

    ids: list[str]
    features: dict[str, Features]
    """By cue, one row for each id. A row is NaN where the cue does not apply."""
    has_face: NDArray[np.bool_]


class _Look(NamedTuple):
    size: tuple[int, int]
    encoding: Encoding
    box: NDArray[np.float64]
    """The face's centre and sides, in units of the frame. NaN if it has none, or is all of it."""
    has_face: bool
    cells: NDArray[np.uint8]


def measure_cues(samples: Sequence[Sample], digests: Mapping[str, str], frames: int) -> Cues:
    crops = CropCache(Preprocessing(Crop(32), frames), digests)
    unreadable = crops.prepare(samples)
    note_unreadable(samples, unreadable)
    readable = [sample for sample in samples if sample.id not in unreadable]
    if not readable:
        raise UserError("No file can be read. `padbench data check` gives the causes.")
    looks = map_threads("Measuring cues", lambda s: _look(s, crops), readable)
    encodings, boxes = [look.encoding for look in looks], np.array([look.box for look in looks])
    sizes = np.array([look.size for look in looks]).reshape(-1, 2)
    formats = sorted({encoding.format for encoding in encodings})
    features = {
        "image-size": np.log(sizes),
        "format": [[encoding.format == name for name in formats] for encoding in encodings],
        "jpeg-tables": list(map(_tables, encodings)),
        "frame-rate": [[round(e.frame_rate, 1) if e.frame_rate else np.nan] for e in encodings],
        # As a share of the frame's area, so that neither its size nor its shape shows here again.
        "face-size": np.log(boxes[:, 2:].prod(1, keepdims=True)) / 2,
        "face-position": boxes[:, :2],
        "background": _backgrounds(np.array([look.cells for look in looks]), boxes),
    }
    return Cues(
        [sample.id for sample in readable],
        {cue: np.array(features[cue], np.float32) for cue in CUES},
        np.array([look.has_face for look in looks]),
    )


def _look(sample: Sample, crops: CropCache) -> _Look:
    _, image = next(sample_frames(sample.path, 1))
    found, box = [frame.box for frame in crops.index(sample) if frame.box], np.full(4, np.nan)
    if len(found) and sample.face != "whole":
        box = np.median(found, axis=0) / np.tile(image.size, 2)
        box[:2] += box[2:] / 2
    cells = np.asarray(image.resize((GRID, GRID), Image.Resampling.BOX))
    return _Look(image.size, encoding_of(sample.path), box, bool(len(found)), cells)


def _tables(encoding: Encoding) -> list[float]:
    """The coarseness of the first and the last table, at low and at all frequencies."""
    if not encoding.tables:
        return [np.nan] * 5
    ends = encoding.tables[0], encoding.tables[-1]
    return [*(np.log(np.mean(t[:n])) for t in ends for n in (8, 64)), encoding.subsampling]


def _backgrounds(cells: NDArray[np.uint8], boxes: NDArray[np.float64]) -> Features:
    """The colours of those cells that are clear of the head and neck in nearly all samples.

    All samples use the same cells, so where the face lies does not show here again.
    """
    middles = (np.arange(GRID) + 0.5) / GRID
    x, y, width, height = boxes.T[:, :, None, None]
    # From the face's centre to the nearest point of each cell.
    across = (np.abs(middles - x) - 0.5 / GRID).clip(0) / width
    down = (np.abs(middles[:, None] - y) - 0.5 / GRID).clip(0) / height
    clear = (np.hypot(across, down) > HEAD) & ((across > NECK) | (middles[:, None] < y))
    located = ~np.isnan(boxes[:, 0])
    used = clear[located].sum(0) > 0.95 * located.sum()
    if not used.any():
        return np.full((len(cells), 1), np.nan, np.float32)
    colours, clear = cells[:, used].astype(np.float32), clear[:, used, None]
    with np.errstate(invalid="ignore"):
        mean = ((colours * clear).sum(1) / clear.sum(1)).astype(np.float32)
    colours = np.where(clear, colours, mean[:, None])
    greys = colours.mean(2)
    overall = [mean, mean - mean.mean(1, keepdims=True), greys.std(1, keepdims=True)]
    # The overall colour counts as often as all cells together, or they would crowd it out.
    copies = max(1, greys.shape[1] // 7)
    return np.concatenate([*overall * copies, greys], axis=1)
