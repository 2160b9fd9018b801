"""The robustness test: scores a job's test sets again after changes to the image quality.

The changes imitate another camera or a messaging app, and are applied to both classes. They act on
the file's own pixels, before any resizing, so that they are the same for all detectors.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from pad_bench.api import Box, Crop, Sample
from pad_bench.api.samples import document_id
from pad_bench.audit.rescoring import score_altered_copies
from pad_bench.evaluation.treated import UNTREATED
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.keys.syntax import source_digest
from pad_bench.media.encoding import jpeg_round_trip
from pad_bench.preprocessing import crop_cache
from pad_bench.preprocessing.crop_sample import face_region
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.results.store import StoredJob
from pad_bench.results.treated import is_current, write_treated
from pad_bench.splits.fold import unique_samples
from pad_bench.splits.protocol import AS_DISTRIBUTED_SUFFIX
from pad_bench.storage import digest

Transform = Callable[[Image.Image, float, float, int], Image.Image]
"""A function of the region around the face, the grade, the face's size in pixels and a seed."""


class Change(NamedTuple):
    transform: Transform
    grade: float
    """The strength of the change, in the unit that the transform takes."""


def _unchanged(region: Image.Image, grade: float, face_size: float, seed: int) -> Image.Image:
    return region


def _jpeg(region: Image.Image, quality: float, face_size: float, seed: int) -> Image.Image:
    return jpeg_round_trip(region, quality=int(quality))


def _downscale(region: Image.Image, percent: float, face_size: float, seed: int) -> Image.Image:
    width, height = (max(1, round(side * percent / 100)) for side in region.size)
    return region.resize((width, height), Image.Resampling.LANCZOS)


def _blur(region: Image.Image, percent: float, face_size: float, seed: int) -> Image.Image:
    """Apply a Gaussian blur whose radius is a percentage of the face's size."""
    return region.filter(ImageFilter.GaussianBlur(face_size * percent / 100))


def _sharpen(region: Image.Image, percent: float, face_size: float, seed: int) -> Image.Image:
    """Apply an unsharp mask of this strength. Its radius is 0.5% of the face's size, or 1 pixel."""
    radius = max(1, face_size / 200)
    return region.filter(ImageFilter.UnsharpMask(radius, int(percent), threshold=0))


def _noise(region: Image.Image, sigma: float, face_size: float, seed: int) -> Image.Image:
    """Add Gaussian noise with a standard deviation of `sigma` grey levels."""
    pixels = np.asarray(region)
    noise = np.random.default_rng(seed).standard_normal(pixels.shape, np.float32)
    return Image.fromarray((pixels + sigma * noise).round().clip(0, 255).astype(np.uint8))


def _brightness(region: Image.Image, percent: float, face_size: float, seed: int) -> Image.Image:
    """Scale every pixel to a percentage of its value."""
    lookup_table = [min(255, round(level * percent / 100)) for level in range(256)]
    return region.point(lookup_table * 3)  # one table for each colour channel


CHANGES = {
    **{f"jpeg {quality}": Change(_jpeg, quality) for quality in (70, 40, 15)},
    **{f"downscale {percent}%": Change(_downscale, percent) for percent in (50, 25, 12)},
    **{f"blur {percent}%": Change(_blur, percent) for percent in (0.25, 0.5, 1)},
    **{f"sharpen {percent}%": Change(_sharpen, percent) for percent in (50, 100, 200)},
    **{f"noise {sigma}": Change(_noise, sigma) for sigma in (2, 5, 10)},
    **{f"dim {percent}%": Change(_brightness, percent) for percent in (80, 60, 40)},
    **{f"bright {percent}%": Change(_brightness, percent) for percent in (120, 140, 160)},
}
"""The changes, by their names in the output."""


def store_robustness(trained: TrainedRun, job: StoredJob) -> None:
    """Score a job's test sets under every change, and store the scores unless they are there.

    An equalised job has a second model for the files as distributed. That one is not tested.
    """
    settings = digest([source_digest([Path(__file__)]), crop_cache.VERSION])
    if is_current(job, "robustness", settings):
        return
    changes = CHANGES
    if job.recipe.crop_version != crop_cache.VERSION:
        # The stored scores are of other crops, so they cannot serve as the unchanged result.
        changes = {UNTREATED: Change(_unchanged, 0), **CHANGES}
    scored_sets: dict[tuple[str, str], tuple[list[Sample], FrameScores]] = {}
    for test_sets in job.record.sets_by_model():
        first_name, first_set = next(iter(test_sets.items()))
        if first_name.endswith(AS_DISTRIBUTED_SUFFIX):
            continue
        samples_by_set = {
            name: trained.samples_in(job, files.test) for name, files in test_sets.items()
        }
        with trained.load_model(job, first_set) as model:
            alter = partial(_changed_copies, changes, model.preprocessing.crop)
            samples = unique_samples(*samples_by_set.values())
            scores = score_altered_copies(trained, job, model, samples, alter, len(changes))
        for change_name in changes:
            for set_name, set_samples in samples_by_set.items():
                scored_sets[change_name, set_name] = set_samples, scores[change_name]
    write_treated(job, "robustness", settings, scored_sets)


def _changed_copies(
    changes: dict[str, Change], crop: Crop, sample: Sample, image: Image.Image, box: Box
) -> Iterator[tuple[str, Image.Image]]:
    """Yield the name of each change, and the region around the face after that change."""
    region = face_region(sample, image, box, crop)
    if region is None:
        return
    seed = int(digest([document_id(sample), box])[:8], 16)
    face_size = max(box.width, box.height)
    for name, change in changes.items():
        yield name, change.transform(region, change.grade, face_size, seed)
