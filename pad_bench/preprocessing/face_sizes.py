"""Measures the faces at their original resolution, and chooses a size that suits all of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pad_bench.api import Crop, Sample
from pad_bench.preprocessing.crop_cache import CropCache

MIN_FACE_PIXELS = 32
MIN_CROP_PIXELS = 16
SIZE_STEP = 8
"""Sizes are rounded down to a multiple of this, so that similar sets share their cached crops."""
SMALL_FACE_PERCENTILE = 5
"""The percentile of the face sizes that stands for a set's small faces.

The minimum is not used, because a single wrong box would then decide the size.
"""


def measuring_crop(crop: Crop) -> Crop:
    """Return the crop settings for the first pass, which finds and measures the faces.

    If the final crop size depends on those measurements, the first pass makes tiny crops, which
    are cheap. Otherwise it makes the final crops.
    """
    return replace(crop, size=MIN_CROP_PIXELS) if crop.enlarge == "never" else crop


def face_sizes(samples: Sequence[Sample], crops: CropCache) -> dict[str, float]:
    """Return the face size of each sample that shows a face, by id.

    The size is the longer side of the face box in pixels, as the median over the sample's frames.
    """
    sizes = {}
    for sample in samples:
        boxes = [frame.box for frame in crops.index(sample) if frame.box]
        if boxes:
            sizes[sample.id] = float(np.median([max(box.width, box.height) for box in boxes]))
    return sizes


def common_face_size(sets: Iterable[Sequence[Sample]], crops: CropCache, share: float) -> int:
    """Return the face size in pixels that these sets are to be equalised to.

    This measures the small faces of each class in each set, and takes `share` of the lowest of
    those sizes. The common size must be well below that lowest size, because only then has any
    earlier resampling of the smaller class left little trace.
    """
    small_face_sizes = []
    for samples in sets:
        sizes = face_sizes(samples, crops)
        for is_attack in (False, True):
            class_sizes = [
                sizes[sample.id]
                for sample in samples
                if sample.id in sizes and sample.is_attack == is_attack
            ]
            if class_sizes:
                small_face_sizes.append(np.percentile(class_sizes, SMALL_FACE_PERCENTILE))
    return max(MIN_FACE_PIXELS, _round_down(int(share * min(small_face_sizes))))


def native_crop_size(sets: Iterable[Sequence[Sample]], crops: CropCache) -> int:
    """Return the largest crop size that does not require enlarging any set's small faces."""
    small_sides = []
    for samples in sets:
        sides = [frame.side for sample in samples for frame in crops.index(sample) if frame.box]
        if sides:
            small_sides.append(np.percentile(sides, SMALL_FACE_PERCENTILE))
    return max(MIN_CROP_PIXELS, _round_down(int(min(small_sides))))


def _round_down(size: int) -> int:
    return size // SIZE_STEP * SIZE_STEP
