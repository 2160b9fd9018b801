"""Finds frames that are all but the same on both sides of a split."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import Sample
from pad_bench.audit.cues import Cues
from pad_bench.audit.findings import Finding
from pad_bench.data.frames import sample_frames
from pad_bench.storage import digest

FRAMES_ALIKE, FACES_ALIKE, ONE_ALIKE = 0.97, 0.9, 0.985
"""Correlations of thumbnails' gradients. Both must be alike, as a fixed backdrop alone makes frames
so. One must be more than that: drawn look-alikes reach 0.98, and re-encoded copies 0.99."""
MOST_PER_SET, BATCH, FACE = 30_000, 1000, 12


def near_duplicates(folds: Iterable[Mapping[str, Sequence[Sample]]], cues: Cues) -> list[Finding]:
    """Each sample that is a copy of one in an earlier set of its fold."""
    place = {name: index for index, name in enumerate(cues.ids)}
    clear, found = Finding("near-duplicates", "all", "similarity", "clear"), {}

    def frames(samples: Sequence[Sample]) -> NDArray[np.float32]:
        return _gradients(cues.thumbnails[[place[sample.id] for sample in samples]])

    for sets in folds:
        earlier: list[tuple[str, Sample]] = []
        for name, members in sets.items():
            samples = sorted((s for s in members if s.id in place), key=lambda s: digest(s.id))
            samples = samples[:MOST_PER_SET]
            known = frames([sample for _, sample in earlier]).T if earlier else np.empty(0)
            for start in range(0, len(samples), BATCH) if earlier else ():
                batch = samples[start : start + BATCH]
                for sample, alike in zip(batch, frames(batch) @ known, strict=True):
                    (where, twin), value = earlier[alike.argmax()], min(float(alike.max()), 1)
                    if value < FRAMES_ALIKE:
                        continue
                    faces = _in_the_face(sample, twin, cues.boxes[place[twin.id]])
                    if faces >= FACES_ALIKE and max(value, faces) >= ONE_ALIKE:
                        pair = f"{sample.id} in {name} and {twin.id} in {where}"
                        finding = clear._replace(verdict="shortcut", value=value, detail=pair)
                        found[frozenset([sample.id, twin.id])] = finding
            earlier += [(name, sample) for sample in samples]
    return list(found.values()) or [clear]


def _in_the_face(one: Sample, other: Sample, box: NDArray[np.float64]) -> float:
    """How alike the two frames are in the middle of this box. A ready crop has none."""
    if np.isnan(box).any():
        box = np.array([0.5, 0.5, 1, 1])
    corners = np.concatenate([box[:2] - box[2:] / 3, box[:2] + box[2:] / 3]).clip(0, 1)
    faces = []
    for sample in (one, other):
        grey = next(sample_frames(sample.path, 1))[1].convert("L")
        part = tuple(corners * np.tile(grey.size, 2))
        faces.append(grey.resize((FACE, FACE), Image.Resampling.BICUBIC, part))
    first, second = _gradients(np.array(faces))
    return float(first @ second)


def _gradients(greys: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Of unit length, unless the picture is flat."""
    levels = greys.astype(np.float32)
    rows = np.hstack([np.diff(levels, axis=axis).reshape(len(levels), -1) for axis in (1, 2)])
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))
