"""Brings the two classes of a test set to one face resolution and encoding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from pad_bench.api import Sample
from pad_bench.data.encoding import through_jpeg

LEAST_FACE, STEP = 32, 8


@dataclass(frozen=True)
class Equalising:
    face: int
    """The longer side of every face box, in pixels."""
    quality: int

    def apply(self, square: Image.Image, scale: float) -> Image.Image:
        """Resample a crop from its own pixels in one step, and pass it through JPEG."""
        small = square.resize((self.side(scale),) * 2, Image.Resampling.LANCZOS)
        return through_jpeg(small, quality=self.quality)

    def side(self, scale: float) -> int:
        return round(self.face * scale)


def face_sizes(samples: Sequence[Sample], crops: Mapping[str, Path]) -> dict[str, float]:
    """The longer side of the face box in pixels, by id, of the samples that have a face."""
    sizes = {}
    for sample in (sample for sample in samples if sample.id in crops):
        entries = np.load(crops[sample.id], mmap_mode="r")
        if len(boxes := entries["box"][entries["has_face"]]):
            sizes[sample.id] = float(np.median(boxes[:, 2:].max(axis=1)))
    return sizes


def common_face(samples: Sequence[Sample], crops: Mapping[str, Path], share: float) -> int:
    """`share` of the face size of the class with the smaller faces, by its 5th percentile.

    It must lie well below that size, where the smaller class's own resampling has left no trace.
    """
    sizes = face_sizes(samples, crops)
    classes = ([sizes[s.id] for s in samples if s.id in sizes and s.is_attack == c] for c in (0, 1))
    smaller = min(np.percentile(faces, 5) for faces in classes if faces)
    return max(LEAST_FACE, int(share * smaller) // STEP * STEP)
