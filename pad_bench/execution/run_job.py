"""Runs one job inside a worker: it fits and saves each model, scores, and writes the result."""

import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pad_bench.api import Detector, Options, UserError
from pad_bench.cache.entries import CacheMiss
from pad_bench.cache.features import FeatureFolder
from pad_bench.console import ShowProgress
from pad_bench.execution.fitting import FitState, Fitting
from pad_bench.execution.job_spec import JobSpec
from pad_bench.execution.workspace import Workspace
from pad_bench.inference.scoring import score_frames
from pad_bench.keys.detector_code import detector_digest
from pad_bench.keys.options import options_digest
from pad_bench.keys.untracked_code import loaded_untracked_code
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.privacy import without_private_folders
from pad_bench.results.curves import Curves
from pad_bench.results.writing import ModelScores, TrainingSummary, write_result
from pad_bench.splits.fold import unique_samples, visible_to_fit
from pad_bench.storage import remove_partials
from pad_bench.training.hardware import cpu_name

MAX_RESTARTS = 3
"""How often a model's work may start again because the cache lost its features meanwhile."""


class ModelOutcome(NamedTuple):
    """The outcome of fitting and scoring one of a job's models."""

    fit: FitState
    curves: Curves
    scores: ModelScores
    scored_frames: int
    score_seconds: float
    parameters: int | None


def run_job(spec: JobSpec, workspace: Workspace, device: str, progress: ShowProgress) -> None:
    job = spec.job
    detector_class: type[Detector] = spec.code.load()
    if detector_digest(spec.code) != spec.code_digest:
        raise UserError(
            f"The source of {job.recipe.detector} changed during the run. Run it again."
        )
    if device != "cpu":
        from pad_bench.training.device import use_device  # imports torch, which is slow

        device = use_device(device)
    options = detector_class.options_class.model_validate(spec.provenance.options)
    _check_option_files(spec, options, workspace)

    pipelines = [
        InputPipeline(preprocessing, spec.digests) for preprocessing in spec.preprocessings
    ]
    outcomes = []
    for index, pipeline in enumerate(pipelines):
        model_run = _ModelRun(spec, pipeline, workspace.trainings / str(index), device, progress)
        outcomes.append(model_run.run(detector_class, options))

    summary = _summarise(spec, outcomes, pipelines[-1], device)
    _check_option_files(spec, options, workspace)
    if summary.untracked_code:  # the features' key lacks that code too, so they must not be reused
        shutil.rmtree(spec.features_folder, ignore_errors=True)
    remove_partials(job.folder)
    write_result(
        job.folder, job.recipe, job.fold, [outcome.scores for outcome in outcomes], summary
    )


class _ModelRun:
    """Fits one model of a job, and scores the dev and test sets with it."""

    def __init__(
        self,
        spec: JobSpec,
        pipeline: InputPipeline,
        folder: Path,
        device: str,
        progress: ShowProgress,
    ) -> None:
        self._spec, self._pipeline, self._folder = spec, pipeline, folder
        self._device, self._progress = device, progress
        is_equalised = pipeline.preprocessing.equalising is not None
        self._as_distributed = spec.job.recipe.protocol.equalise is not None and not is_equalised

    def run(self, detector_class: type[Detector], options: Options) -> ModelOutcome:
        for _ in range(MAX_RESTARTS):
            with suppress(CacheMiss):
                return self._fit_and_score(detector_class, options)
        return self._fit_and_score(detector_class, options)

    def _fit_and_score(self, detector_class: type[Detector], options: Options) -> ModelOutcome:
        name = "as-distributed" if self._as_distributed else ""
        fitting = Fitting(self._spec, self._folder, self._device, self._show_progress, name)
        detector = fitting.fit_or_load(detector_class, options, self._pipeline)

        fold, preprocessing = self._spec.job.fold, self._pipeline.preprocessing
        frames = self._pipeline.cached_frames(unique_samples(fold.dev, fold.test_samples))
        features = FeatureFolder(self._spec.features_folder)
        started = time.perf_counter()
        scores = score_frames(detector, frames, fitting.context(features), "scoring")
        seconds = time.perf_counter() - started + features.saved_seconds
        if np.isnan(scores).all():
            raise ValueError("`score` returned NaN for every frame")

        sample_ids = [sample.id for sample in frames.samples]
        model_scores = ModelScores(
            scores=dict(zip(sample_ids, frames.split_by_sample(scores), strict=True)),
            as_distributed=self._as_distributed,
            face=preprocessing.equalising.face if preprocessing.equalising else None,
            model=fitting.state.model,
            crop_size=preprocessing.crop.size,
        )
        parameters = _parameter_count(detector)
        curves = fitting.log.curves()
        return ModelOutcome(fitting.state, curves, model_scores, len(frames), seconds, parameters)

    def _show_progress(self, what: str, done: int, total: int, detail: str = "") -> None:
        prefix = "as distributed: " if self._as_distributed else ""
        self._progress(prefix + what, done, total, detail)


def _summarise(
    spec: JobSpec, outcomes: list[ModelOutcome], pipeline: InputPipeline, device: str
) -> TrainingSummary:
    """Describe the last model, which is the ranked one. All models' notes and curves are kept."""
    notes, warnings = [], []
    curves: Curves = {}
    for outcome in outcomes:
        prefix = "As distributed: " if outcome.scores.as_distributed else ""
        notes += [prefix + without_private_folders(text) for text in outcome.fit.notes]
        warnings += [prefix + without_private_folders(text) for text in outcome.fit.warnings]
        curves |= {prefix + name: points for name, points in outcome.curves.items()}

    ranked, fold, has_face = outcomes[-1], spec.job.fold, pipeline.cache.has_face
    trained_on, left_out = {"bonafide": 0, "attack": 0}, []
    for sample in visible_to_fit(fold.train, spec.job.recipe.learning):
        if has_face(sample):
            trained_on["attack" if sample.is_attack else "bonafide"] += 1
        else:
            left_out.append(sample.id)
    return TrainingSummary(
        device=_describe_device(device),
        seconds={"fit": ranked.fit.seconds, "score": ranked.score_seconds},
        scored_frames=ranked.scored_frames,
        parameters=ranked.parameters,
        trained_on=trained_on,
        left_out=left_out,
        faceless_dev_bona_fides=sum(not s.is_attack and not has_face(s) for s in fold.dev),
        model=ranked.fit.model,
        notes=list(dict.fromkeys(notes)),
        warnings=list(dict.fromkeys(warnings)),
        kept_step=ranked.fit.kept_step,
        curves=curves,
        untracked_code=loaded_untracked_code(spec.code),
    )


def _check_option_files(spec: JobSpec, options: Options, workspace: Workspace) -> None:
    """Stop the job if a file that an option names has changed since the job was planned."""
    if options_digest(options) != spec.options_digest:
        # Whatever was computed from the new file must not be taken for the old file's.
        shutil.rmtree(workspace.trainings, ignore_errors=True)
        shutil.rmtree(spec.features_folder, ignore_errors=True)
        raise UserError("A file that an option names changed during the run. Run it again.")


def _parameter_count(detector: Detector) -> int | None:
    """Read the optional `parameter_count`. A mistake in it must not cost the training."""
    with suppress(Exception):
        count = getattr(detector, "parameter_count")  # noqa: B009
        return int(count() if callable(count) else count)
    return None


def _describe_device(device: str) -> str:
    # torch is slow to import, and its precision says nothing of a detector that does not use it.
    if device == "cpu" and "torch" not in sys.modules:
        return cpu_name()
    from pad_bench.training.device import describe_device

    return describe_device(device)
