"""Graded changes to both classes, as a camera or a messaging app would make them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from pad_bench.api import Box, Sample
from pad_bench.audit.rescoring import score_altered_copies
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.keys.syntax import source_digest
from pad_bench.media.encoding import through_jpeg
from pad_bench.preprocessing.crop_sample import face_square
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.results.store import StoredJob
from pad_bench.results.treated import is_current, write_treated
from pad_bench.splits.fold import unique_samples
from pad_bench.splits.protocol import AS_DISTRIBUTED
from pad_bench.storage import digest

Change = Callable[[Image.Image, float, float, int], Image.Image]
"""Takes the square around the face, the grade, the face's size in pixels and a seed."""


def _jpeg(square: Image.Image, quality: float, face: float, seed: int) -> Image.Image:
    return through_jpeg(square, quality=int(quality))


def _downscale(square: Image.Image, percent: float, face: float, seed: int) -> Image.Image:
    width, height = (max(1, round(side * percent / 100)) for side in square.size)
    return square.resize((width, height), Image.Resampling.LANCZOS)


def _blur(square: Image.Image, percent: float, face: float, seed: int) -> Image.Image:
    return square.filter(ImageFilter.GaussianBlur(face * percent / 100))


def _sharpen(square: Image.Image, percent: float, face: float, seed: int) -> Image.Image:
    return square.filter(ImageFilter.UnsharpMask(max(1, face / 200), int(percent), 0))


def _noise(square: Image.Image, levels: float, face: float, seed: int) -> Image.Image:
    pixels = np.asarray(square)
    grain = np.random.default_rng(seed).standard_normal(pixels.shape, np.float32)
    return Image.fromarray((pixels + levels * grain).round().clip(0, 255).astype(np.uint8))


def _light(square: Image.Image, percent: float, face: float, seed: int) -> Image.Image:
    return square.point([min(255, round(level * percent / 100)) for level in range(256)] * 3)


# They act on the file's own pixels, before any resizing, so that they are alike for all detectors.
KINDS: dict[str, tuple[Change, tuple[float, ...]]] = {
    "jpeg {:g}": (_jpeg, (70, 40, 15)),
    "downscale {:g}%": (_downscale, (50, 25, 12)),
    "blur {:g}%": (_blur, (0.25, 0.5, 1)),
    "sharpen {:g}%": (_sharpen, (50, 100, 200)),
    "noise {:g}": (_noise, (2, 5, 10)),
    "dim {:g}%": (_light, (80, 60, 40)),
    "bright {:g}%": (_light, (120, 140, 160)),
}
CHANGES = {name.format(g): (change, g) for name, (change, grades) in KINDS.items() for g in grades}


def store_robustness(trained: TrainedRun, job: StoredJob) -> None:
    settings = source_digest([Path(__file__)])
    if is_current(job, "robustness", settings):
        return
    sets: dict[tuple[str, str], tuple[list[Sample], FrameScores]] = {}
    for test_sets in job.record.sets_by_model():
        first_name, first = next(iter(test_sets.items()))
        if first_name.endswith(AS_DISTRIBUTED):
            continue
        tests = {name: trained.samples_in(job, files.test) for name, files in test_sets.items()}
        with trained.load_model(job, first) as model:
            copies = partial(_changed_copies, model.preprocessing.crop.scale)
            samples = unique_samples(*tests.values())
            scores = score_altered_copies(trained, job, model, samples, copies, len(CHANGES))
        sets |= {(c, name): (part, scores[c]) for c in CHANGES for name, part in tests.items()}
    write_treated(job, "robustness", settings, sets)


def _changed_copies(
    scale: float, sample: Sample, image: Image.Image, box: Box
) -> Iterator[tuple[str, Image.Image]]:
    seed = int(digest([sample.id, box])[:8], 16)
    if square := face_square(sample, image, box, scale):
        for name, (change, grade) in CHANGES.items():
            yield name, change(square, grade, max(box.width, box.height), seed)
