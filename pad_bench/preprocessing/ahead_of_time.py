"""Crops a whole dataset ahead of a run, and counts the faces that were found."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pad_bench.api import Crop, Pixels, Sample
from pad_bench.media.frames import is_checked_by_sampling
from pad_bench.preprocessing.face_sizes import measuring_crop, native_crop_size
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.unreadable import (
    note_unreadable,
    remember_as_intact,
    unreadable_samples,
)


class FaceCounts(NamedTuple):
    """How many of one class's samples and frames show a face."""

    samples: int
    unreadable: int
    with_face: int
    frames: int
    frames_with_face: int


def crop_all(
    samples: Sequence[Sample], digests: Mapping[str, str], crop: Crop, frames: int
) -> InputPipeline:
    """Fill the crop cache. The returned pipeline knows which samples are unreadable."""
    pipeline = InputPipeline(Preprocessing(measuring_crop(crop), frames), digests)
    # Cropping a still decodes all of it, so only videos and folders need to be checked first.
    still_ids = {s.id for s in samples if is_checked_by_sampling(s.path)}
    pipeline.unreadable = unreadable_samples([s for s in samples if s.id not in still_ids], digests)
    readable = pipeline.prepare([s for s in samples if s.id not in pipeline.unreadable])
    remember_as_intact([sample for sample in readable if sample.id in still_ids], digests)
    note_unreadable(samples, pipeline.unreadable)
    if crop.enlarge != "never" or not any(map(pipeline.cache.has_face, readable)):
        return pipeline

    # This crop's size depends on the size of the faces, which the first pass has measured.
    size = min(crop.size, native_crop_size([readable], pipeline.cache))
    final = InputPipeline(Preprocessing(replace(crop, size=size), frames), digests)
    final.unreadable = pipeline.unreadable
    final.prepare(readable)
    return final


def faceless_samples(pipeline: InputPipeline, samples: Sequence[Sample]) -> list[Sample]:
    """Return the prepared samples that can be read, but have a face in none of their frames."""
    readable = (sample for sample in samples if sample.id not in pipeline.unreadable)
    return [sample for sample in readable if not pipeline.cache.has_face(sample)]


def count_faces(
    pipeline: InputPipeline, samples: Sequence[Sample], max_examples: int = 0
) -> tuple[FaceCounts, Pixels]:
    """Count the faces in prepared samples, and return the first crop of a few as examples."""
    readable = [sample for sample in samples if sample.id not in pipeline.unreadable]
    frames = pipeline.cached_frames(readable)
    first_frames = np.unique(frames.sample, return_index=True)[1]
    counts = FaceCounts(
        samples=len(samples),
        unreadable=len(samples) - len(readable),
        with_face=len(first_frames),
        frames=len(frames) + len(frames.faceless),
        frames_with_face=len(frames),
    )
    return counts, frames.read(first_frames[:max_examples])
