"""Gets a plan's jobs ready for a worker: it crops the faces, and builds each job's `JobSpec`."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pad_bench.api import Crop, Options, Sample
from pad_bench.api.samples import live_photos_of, one_per_document
from pad_bench.console import abbreviate, note
from pad_bench.execution.job_spec import JobSpec, SettingSpec
from pad_bench.planning.job import Job
from pad_bench.planning.plan import RunPlan
from pad_bench.planning.tuning import check_dev_can_choose
from pad_bench.preprocessing.crop_cache import CropCache, FrameList
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.face_sizes import common_face_size, measuring_crop, native_crop_size
from pad_bench.preprocessing.faceless import CONSEQUENCE_AND_REMEDY
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.unreadable import note_unreadable
from pad_bench.results.models import ModelProvenance
from pad_bench.splits.checks import check_classes
from pad_bench.splits.fold import Fold, pick_per_class, unique_samples, visible_to_fit
from pad_bench.storage import cache_folder, models_folder

MAX_MEASURED_PER_CLASS = 200
"""The size of the training faces is measured on this many samples of each class."""


def prepare_jobs(plan: RunPlan, jobs: list[Job], *, title_names_run: bool) -> list[JobSpec]:
    """Fill the crop cache for some of a plan's jobs, and return their specs."""
    benchmark = plan.benchmark
    crops = list(dict.fromkeys(setting.options.crop() for setting in plan.settings))
    first_passes = {crop: _first_pass(plan, crop) for crop in crops}
    unreadable, frame_lists = _find_faces(plan, jobs, first_passes[crops[0]])
    with_face = _ids_with_face(frame_lists)
    jobs = [benchmark.without_unreadable(job, unreadable) for job in jobs]
    for fold in _folds(jobs):
        check_classes(fold, benchmark.protocol, plan.detector.spec.learning, with_face)
        if jobs[0].recipe.tuned:
            check_dev_can_choose(fold, with_face)

    preprocessings: dict[str, dict[Crop, list[Preprocessing]]] = defaultdict(dict)
    for crop, first_pass in first_passes.items():
        if crop != crops[0]:
            first_pass.prepare(samples_to_crop(plan, jobs))
        for fold in _folds(jobs):
            preprocessings[fold.name][crop] = _choose_preprocessings(
                plan, fold, crop, first_pass.cache
            )
            for preprocessing in preprocessings[fold.name][crop]:
                if preprocessing != first_pass.preprocessing:
                    InputPipeline(preprocessing, benchmark.digests).prepare(
                        _samples_used(plan, fold)
                    )
    return [
        _spec(plan, job, preprocessings[job.fold.name], frame_lists, title_names_run)
        for job in jobs
    ]


def samples_to_crop(plan: RunPlan, jobs: list[Job]) -> list[Sample]:
    return unique_samples(*(_samples_used(plan, fold) for fold in _folds(jobs)))


def _first_pass(plan: RunPlan, crop: Crop) -> InputPipeline:
    """Return the pipeline of the pass that finds and measures the faces for a crop."""
    return InputPipeline(_preprocessing(plan, measuring_crop(crop)), plan.benchmark.digests)


def _preprocessing(
    plan: RunPlan, crop: Crop, equalising: Equalising | None = None
) -> Preprocessing:
    frames = plan.benchmark.protocol.frames
    return Preprocessing(crop, frames, equalising, plan.detector.spec.takes_pairs)


def _find_faces(
    plan: RunPlan, jobs: list[Job], pipeline: InputPipeline
) -> tuple[set[str], dict[str, FrameList]]:
    """Crop the jobs' samples. Return the ids of the unreadable ones, and the others' frames."""
    samples = [s for s in samples_to_crop(plan, jobs) if s.id not in plan.benchmark.unreadable]
    readable = pipeline.prepare(samples)  # a file may still fail at a frame that was not checked
    note_unreadable(samples, pipeline.unreadable)
    frame_lists = {sample.id: pipeline.frame_list(sample) for sample in readable}
    if live := pipeline.live:
        frame_lists |= {photo.id: live.frame_list(photo) for photo in live_photos_of(readable)}
    with_face = _ids_with_face(frame_lists)
    _note_faceless(pipeline, readable, with_face)
    return set(pipeline.unreadable), frame_lists


def _note_faceless(pipeline: InputPipeline, samples: list[Sample], with_face: set[str]) -> None:
    """Name the files without a face. `with_face` has the ids of the samples that can be scored."""
    documents = one_per_document(samples)
    faceless = [
        str(sample.path)
        for sample in one_per_document(each for each in samples if each.id not in with_face)
        if not pipeline.cache.has_face(sample)
    ]
    if faceless:
        note(
            f"No face in {len(faceless):,} of {len(documents):,} samples: {abbreviate(faceless)}. "
            + CONSEQUENCE_AND_REMEDY
        )
    photos = live_photos_of(samples) if pipeline.live else []
    if faceless := [str(photo.path) for photo in photos if photo.id not in with_face]:
        note(
            f"No face in {len(faceless):,} of {len(photos):,} live photos: {abbreviate(faceless)}. "
            "Their attempts are left out of training, and are non-responses in dev and test sets. "
            "To use one, give its box in the manifest's columns live_face_x, live_face_y, "
            "live_face_width and live_face_height."
        )


def _ids_with_face(frame_lists: dict[str, FrameList]) -> set[str]:
    return {name for name, frames in frame_lists.items() if any(has_face for _, has_face in frames)}


def _samples_used(plan: RunPlan, fold: Fold) -> list[Sample]:
    return visible_to_fit(fold.train, plan.detector.spec.learning) + fold.dev + fold.test_samples


def _folds(jobs: list[Job]) -> list[Fold]:
    """Return each fold once, however many seeds it runs with."""
    return list({job.fold.name: job.fold for job in jobs}.values())


def _choose_preprocessings(
    plan: RunPlan, fold: Fold, crop: Crop, crops: CropCache
) -> list[Preprocessing]:
    """Return the preprocessing as distributed, then the equalised one if the protocol has it."""
    protocol = plan.benchmark.protocol
    native = crop  # the crop, limited to the size that the fold's small faces fill
    if crop.enlarge != "always":
        train = visible_to_fit(fold.train, plan.detector.spec.learning)
        size = native_crop_size([train, fold.dev, *fold.tests.values()], crops)
        native = replace(crop, size=min(crop.size, size))
    as_distributed = _preprocessing(plan, native if crop.enlarge == "never" else crop)
    if protocol.equalise is None:
        return [as_distributed]

    # The equalised size must be the same for all detectors. So it is measured on both training
    # classes, whichever of them this detector learns from.
    measured = unique_samples(*pick_per_class(fold.train, MAX_MEASURED_PER_CLASS).values())
    unreadable = crops.prepare(measured)
    sets = [[s for s in measured if s.id not in unreadable], fold.dev, *fold.tests.values()]
    face = common_face_size(sets, crops, protocol.equalise.share)
    equalising = Equalising(face, protocol.equalise.quality)
    if crop.enlarge != "always":
        crop = replace(crop, size=min(native.size, equalising.side(crop.scale)))
    return [as_distributed, _preprocessing(plan, crop, equalising)]


def _spec(
    plan: RunPlan,
    job: Job,
    preprocessings: dict[Crop, list[Preprocessing]],
    frame_lists: dict[str, FrameList],
    title_names_run: bool,
) -> JobSpec:
    title = f"{job.recipe.fold}, seed {job.recipe.seed}"
    settings = [
        SettingSpec(
            provenance=_provenance(plan, setting.options),
            options_digest=setting.options_digest,
            tuned_options={name: setting.recorded_options[name] for name in job.recipe.tuned},
            preprocessings=preprocessings[setting.options.crop()],
            features_folder=cache_folder().absolute() / "features" / setting.features_key[:16],
            recogniser=setting.recogniser.entry if setting.recogniser else None,
            recogniser_digest=setting.recogniser_digest,
        )
        for setting in plan.settings
    ]
    return JobSpec(
        job=replace(job, folder=job.folder.absolute()),
        title=f"{job.recipe.label}, {title}" if title_names_run else title,
        code=plan.detector.code,
        code_digest=plan.code_digest,
        settings=settings,
        digests=plan.benchmark.digests,
        frame_lists=frame_lists,
        models_folder=models_folder().absolute(),
        uses_gpu=plan.uses_gpu,
        tuning_metric=plan.tuning_metric,
    )


def _provenance(plan: RunPlan, setting: Options) -> ModelProvenance:
    options = setting.model_dump(mode="json")
    for name, value in setting:
        if isinstance(value, Path):
            options[name] = str(value.absolute())
    arguments = [source.as_argument() for source in plan.benchmark.sources]
    data = None if None in arguments else [str(argument) for argument in arguments]
    declared = [source.declared for source in plan.benchmark.sources]
    return ModelProvenance(data=data, declared=declared, plugins=plan.plugin_files, options=options)
