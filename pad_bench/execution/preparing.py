"""Decides how each job's images are preprocessed, and fills the crop cache for it."""

from dataclasses import replace
from typing import NamedTuple

from pad_bench.api import Sample
from pad_bench.console import abbreviate, note
from pad_bench.execution.job_spec import visible_to_fit
from pad_bench.planning.benchmark import Job
from pad_bench.planning.plan import Plan
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.face_sizes import common_face, measuring_crop, native_crop_size
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.unreadable import note_unreadable
from pad_bench.splits.checks import check_classes
from pad_bench.splits.fold import Fold, some_of_each_class, unique_samples

MAX_MEASURED_PER_CLASS = 200
"""The size of the training faces is measured on this many samples of each class."""


class PreparedJob(NamedTuple):
    job: Job
    """Without the samples that cannot be read."""
    preprocessings: list[Preprocessing]
    """The job trains one model for each: as distributed, then equalised if the protocol says so."""


def prepare_jobs(plan: Plan, jobs: list[Job]) -> list[PreparedJob]:
    benchmark, crop = plan.benchmark, plan.options.crop()
    crops = CropCache(
        Preprocessing(measuring_crop(crop), benchmark.protocol.frames), benchmark.digests
    )
    samples = [s for s in samples_to_crop(plan, jobs) if s.id not in benchmark.unreadable]
    unreadable = crops.prepare(samples)  # a file may still fail at a frame that was not checked
    note_unreadable(samples, unreadable)
    samples = [sample for sample in samples if sample.id not in unreadable]
    with_face = {sample.id for sample in samples if crops.has_face(sample)}
    if faceless := [str(sample.path) for sample in samples if sample.id not in with_face]:
        note(
            f"No face in {len(faceless):,} of {len(samples):,} samples: {abbreviate(faceless)}. They are "
            "left out of training, and are non-responses in dev and test sets. A manifest can give "
            "a face box inside the frame, or mark ready crops with cropped=yes."
        )

    jobs = [benchmark.without_unreadable(job, unreadable) for job in jobs]
    by_fold = {}
    for fold in _folds(jobs):
        check_classes(fold, benchmark.protocol, plan.detector.learning, with_face)
        by_fold[fold.name] = _preprocessings(plan, fold, crops)
    for fold in _folds(jobs):
        for preprocessing in by_fold[fold.name]:
            if preprocessing != crops.preprocessing:
                CropCache(preprocessing, benchmark.digests).prepare(_used(plan, fold))
    return [PreparedJob(job, by_fold[job.fold.name]) for job in jobs]


def samples_to_crop(plan: Plan, jobs: list[Job]) -> list[Sample]:
    return unique_samples(*(_used(plan, fold) for fold in _folds(jobs)))


def _used(plan: Plan, fold: Fold) -> list[Sample]:
    return visible_to_fit(fold.train, plan.detector.learning) + fold.dev + fold.tested


def _folds(jobs: list[Job]) -> list[Fold]:
    return list({job.fold.name: job.fold for job in jobs}.values())


def _preprocessings(plan: Plan, fold: Fold, crops: CropCache) -> list[Preprocessing]:
    protocol, crop = plan.benchmark.protocol, plan.options.crop()
    native = crop
    if crop.enlarge != "always":
        sets = [visible_to_fit(fold.train, plan.detector.learning), fold.dev, *fold.tests.values()]
        native = replace(crop, size=min(crop.size, native_crop_size(sets, crops)))
    as_distributed = Preprocessing(native if crop.enlarge == "never" else crop, protocol.frames)
    if protocol.equalise is None:
        return [as_distributed]

    # The size must not depend on the detector, so it comes from both training classes, whichever
    # of them this detector learns from.
    train = some_of_each_class(fold.train, MAX_MEASURED_PER_CLASS)
    unreadable = crops.prepare(train)
    sets = [[s for s in train if s.id not in unreadable], fold.dev, *fold.tests.values()]
    face = common_face(sets, crops, protocol.equalise.share)
    equalising = Equalising(face, protocol.equalise.quality)
    if crop.enlarge != "always":
        crop = replace(crop, size=min(native.size, equalising.side(crop.scale)))
    return [as_distributed, Preprocessing(crop, protocol.frames, equalising)]
