"""How large the faces of a set are in their own files, and what size they can all be given."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pad_bench.api import Crop, Sample
from pad_bench.preprocessing.crop_cache import CropCache

MIN_FACE_PIXELS, MIN_CROP_PIXELS = 32, 16
SIZE_STEP = 8
"""Sizes are rounded down to a multiple of this, so that similar sets share their crops."""
SMALL_PERCENTILE = 5
"""A set's small faces are taken at this percentile, so that one wrong box cannot set the size."""


def measuring_crop(crop: Crop) -> Crop:
    """The crop to find and measure the faces with: a tiny one, if the real size depends on them."""
    return replace(crop, size=MIN_CROP_PIXELS) if crop.enlarge == "never" else crop


def face_sizes(samples: Sequence[Sample], crops: CropCache) -> dict[str, float]:
    """The longer side of the face box in pixels, by id, of the samples that have a face."""
    sizes = {}
    for sample in samples:
        if boxes := [frame.box for frame in crops.index(sample) if frame.box]:
            sizes[sample.id] = float(np.median([max(box.width, box.height) for box in boxes]))
    return sizes


def common_face(sets: Iterable[Sequence[Sample]], crops: CropCache, share: float) -> int:
    """The size to equalise to: `share` of the small faces of the smallest class of any set.

    It must lie well below that size, where the smaller class's own resampling has left no trace.
    """
    small_faces = []
    for samples in sets:
        sizes = face_sizes(samples, crops)
        for is_attack in (False, True):
            faces = [sizes[s.id] for s in samples if s.id in sizes and s.is_attack == is_attack]
            if faces:
                small_faces.append(np.percentile(faces, SMALL_PERCENTILE))
    return max(MIN_FACE_PIXELS, int(share * min(small_faces)) // SIZE_STEP * SIZE_STEP)


def native_crop_size(sets: Iterable[Sequence[Sample]], crops: CropCache) -> int:
    """The largest crop that the small faces of every set fill with pixels of their own."""
    small_sides = []
    for samples in sets:
        sides = [frame.side for sample in samples for frame in crops.index(sample) if frame.box]
        if sides:
            small_sides.append(np.percentile(sides, SMALL_PERCENTILE))
    return max(MIN_CROP_PIXELS, int(min(small_sides)) // SIZE_STEP * SIZE_STEP)
