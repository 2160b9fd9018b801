"""Brings the two classes of a test set to one face resolution and encoding."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from pad_bench.api import Sample

LEAST_FACE, STEP = 32, 8


@dataclass(frozen=True)
class Equalising:
    face: int
    """The longer side of every face box, in pixels."""
    quality: int

    def apply(self, square: Image.Image, side: int) -> Image.Image:
        """Resample a crop from its own pixels in one step, and pass it through JPEG."""
        file = io.BytesIO()
        square.resize((side, side), Image.Resampling.LANCZOS).save(
            file, "JPEG", quality=self.quality
        )
        return Image.open(file)


def common_face(samples: Sequence[Sample], crops: Mapping[str, Path], share: float) -> int:
    """`share` of the face size of the class with the smaller faces, by its 5th percentile.

    It must lie well below that size, where the smaller class's own resampling has left no trace.
    """
    sizes: dict[bool, list[float]] = {}
    for sample in samples:
        if sample.id in crops:
            entries = np.load(crops[sample.id], mmap_mode="r")
            if len(boxes := entries["box"][entries["has_face"]]):
                sizes.setdefault(sample.is_attack, []).append(np.median(boxes[:, 2:].max(axis=1)))
    smaller = min(np.percentile(faces, 5) for faces in sizes.values())
    return max(LEAST_FACE, int(share * smaller) // STEP * STEP)
