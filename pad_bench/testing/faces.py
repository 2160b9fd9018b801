"""Provides the few faces that `plugin check` trains and scores a detector on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from pad_bench.api import Crop, Dataset, Sample
from pad_bench.api.samples import ROLE
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing.face_frames import FaceFrames
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.unreadable import note_unreadable
from pad_bench.simulation.drawing import drawn_live_photos, drawn_source_portraits
from pad_bench.splits.fold import pick_per_class, unique_samples
from pad_bench.splits.links import with_links
from pad_bench.splits.partition import partition
from pad_bench.splits.people import with_splits_by_person
from pad_bench.splits.protocol import SplitRule
from pad_bench.splits.protocol_data import checked_attempts

TRAINING_PEOPLE, TESTED_PEOPLE = 16, 8
DOMAINS = 3
"""The drawn people are divided into this many domains, which differ in name only."""
OWN_SAMPLES_PER_CLASS = 16


class CheckFaces(NamedTuple):
    """The faces for a check. Each sample has one frame."""

    train: FaceFrames
    tested: FaceFrames


def drawn_faces(crop: Crop) -> CheckFaces:
    """Draw faces, each in three versions: bona fide, slightly blurred, and as a crude attack."""
    pipeline, rng = InputPipeline(Preprocessing(crop, frames=1)), np.random.default_rng(0)
    samples, images = [], []
    for person, portrait in enumerate(drawn_source_portraits(TRAINING_PEOPLE + TESTED_PEOPLE)):
        clean = pipeline.crop_image(portrait.load(), portrait.face)
        face = clean + rng.normal(0, 3, clean.shape)
        ghosted = (face + np.roll(face, crop.size // 25, (0, 1))) / 2
        flat_and_tinted = 0.6 * gaussian_filter(ghosted, crop.size / 100 + 0.5, axes=(0, 1))
        flat_and_tinted += [20, 40, 90]
        versions = {
            None: face,
            "blurred": gaussian_filter(face, 1, axes=(0, 1)),
            "crude": flat_and_tinted,
        }
        for species, image in versions.items():
            attributes = {"domain": f"domain-{person % DOMAINS}"}
            if species:
                attributes["category"] = "2d"
            samples.append(
                Sample(f"{person}-{species}", Path(), species, (str(person),), None, attributes)
            )
            images.append(image)
    pixels = np.clip(images, 0, 255).round().astype(np.uint8)
    split = len(versions) * TRAINING_PEOPLE
    return CheckFaces(
        pipeline.frames_of_crops(samples[:split], pixels[:split]),
        pipeline.frames_of_crops(samples[split:], pixels[split:]),
    )


def drawn_pairs(crop: Crop) -> CheckFaces:
    """Draw each person twice, and pair the second drawing with three documents.

    Those are the first drawing, and two blends of it with someone else: an even and a crude one.
    """
    pipeline, people = InputPipeline(Preprocessing(crop, frames=1)), TRAINING_PEOPLE + TESTED_PEOPLE
    faces = [pipeline.crop_image(p.load(), p.face) for p in drawn_source_portraits(people)]
    live_photos = [pipeline.crop_image(p.load(), p.face) for p in drawn_live_photos(people)]

    def attempts_of(group: range) -> FaceFrames:
        samples, documents, met = [], [], []
        for person, other in zip(group, np.roll(group, 1), strict=True):
            for species, share in {None: 0.0, "even": 0.5, "crude": 0.9}.items():
                subjects = (str(other), str(person)) if species else (str(person),)
                attributes = {"domain": f"domain-{person % DOMAINS}"}
                if species:
                    attributes |= {"category": "morph", ROLE: "criminal"}
                name = f"{person}-{species}"
                samples.append(Sample(name, Path(), species, subjects, None, attributes))
                documents.append((1 - share) * faces[person] + share * faces[other])
                met.append(live_photos[person])
        return pipeline.frames_of_crops(samples, np.rint(documents).astype(np.uint8), np.array(met))

    return CheckFaces(
        attempts_of(range(TRAINING_PEOPLE)), attempts_of(range(TRAINING_PEOPLE, people))
    )


def own_faces(dataset: Dataset, crop: Crop, *, takes_pairs: bool) -> CheckFaces:
    """Take a few of a dataset's training and dev samples. Its test set must decide no polarity."""
    if takes_pairs:
        attempts, digests, _ = checked_attempts(dataset)
        dataset = with_splits_by_person(attempts, SplitRule())
    else:
        digests = content_digests(dataset.samples)
    samples = sorted(with_links(dataset, digests).samples, key=lambda sample: sample.id)
    split = partition(samples, digests, SplitRule())
    pipeline = InputPipeline(Preprocessing(crop, 1, takes_pairs=takes_pairs), digests)

    def frames_of(candidates: Sequence[Sample]) -> FaceFrames:
        picked = unique_samples(*pick_per_class(candidates, OWN_SAMPLES_PER_CLASS).values())
        readable = pipeline.prepare(picked)
        note_unreadable(picked, pipeline.unreadable)
        # A few samples of each real species would be too few, so all count as one attack.
        pooled = [replace(s, species="attack") if s.is_attack else s for s in readable]
        return pipeline.cached_frames(pooled)

    return CheckFaces(frames_of(split.train), frames_of(split.dev))


def bona_fide_only(frames: FaceFrames, crop: Crop) -> FaceFrames:
    """Return what a one-class detector may see of the frames."""
    kept = np.flatnonzero(~frames.is_attack)
    samples = [frames.samples[index] for index in frames.sample[kept]]
    pipeline = InputPipeline(Preprocessing(crop, frames=1))
    return pipeline.frames_of_crops(samples, *frames.read_inputs(kept))
