"""Fits one of a job's models, and scores samples with it."""

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pad_bench.api import (
    Detector,
    Options,
    Recogniser,
    RecogniserDetectorOptions,
    Sample,
    UserError,
)
from pad_bench.cache.entries import CacheMiss
from pad_bench.cache.features import FeatureFolder
from pad_bench.console import ShowProgress
from pad_bench.execution.fitting import FitState, Fitting
from pad_bench.execution.job_spec import JobSpec, SettingSpec
from pad_bench.execution.workspace import Workspace
from pad_bench.inference.scoring import NonFiniteScores, score_frames
from pad_bench.keys.options import options_digest
from pad_bench.keys.recogniser import recogniser_digest
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.registry.recognisers import choose_recogniser, recogniser_values
from pad_bench.results.curves import Curves
from pad_bench.results.writing import ModelScores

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


@dataclass(frozen=True)
class RunningJob:
    """A job inside its worker."""

    spec: JobSpec
    workspace: Workspace
    detector_class: type[Detector]
    device: str
    progress: ShowProgress

    def options_of(self, setting: SettingSpec) -> Options:
        return self.detector_class.options_class.model_validate(setting.provenance.options)

    def recogniser_of(self, setting: SettingSpec) -> Recogniser | None:
        options = self.options_of(setting)
        if not (setting.recogniser and isinstance(options, RecogniserDetectorOptions)):
            return None
        chosen = choose_recogniser(setting.recogniser, recogniser_values(options))
        if recogniser_digest(chosen) != setting.recogniser_digest:
            raise UserError("The face recogniser changed during the run. Run it again.")
        return chosen.create()

    def check_option_files(self, setting: SettingSpec) -> None:
        """Stop the job if a file that an option names has changed since the job was planned."""
        if options_digest(self.options_of(setting)) != setting.options_digest:
            # Whatever was computed from the new file must not be taken for the old file's.
            shutil.rmtree(self.workspace.trainings, ignore_errors=True)
            shutil.rmtree(setting.features_folder, ignore_errors=True)
            raise UserError("A file that an option names changed during the run. Run it again.")


class ModelRun:
    """One model of a job: the detector with one setting, trained on one preprocessing."""

    def __init__(self, job: RunningJob, position: int, preprocessing: Preprocessing) -> None:
        """`position` is that of the setting among the job's settings."""
        self._job, self._setting = job, job.spec.settings[position]
        self.pipeline = InputPipeline(preprocessing, job.spec.digests, job.spec.frame_lists)
        self._as_distributed = preprocessing != self._setting.preprocessings[-1]

        titles = [f"setting {position + 1}"] if len(job.spec.settings) > 1 else []
        if self._as_distributed:
            titles.append("as distributed")
        self._progress_prefix = "".join(f"{title}: " for title in titles)
        self._name = "-".join(titles).replace(" ", "-")
        self.folder: Path = job.workspace.trainings / (self._name or "ranked")
        """The model's own part of the job's workspace."""

    def fit_and_score(self, samples: Sequence[Sample]) -> ModelOutcome:
        """Fit the model, unless it has been saved already, and score these samples."""
        for _ in range(MAX_RESTARTS):
            with suppress(CacheMiss):
                return self._fit_and_score(samples)
        return self._fit_and_score(samples)

    def fitting(self) -> Fitting:
        """Return the model's training, as far as it has come."""
        job = self._job
        return Fitting(
            job.spec, self._setting, self.folder, job.device, self._show_progress, self._name
        )

    def _fit_and_score(self, samples: Sequence[Sample]) -> ModelOutcome:
        fitting, options = self.fitting(), self._job.options_of(self._setting)
        recogniser = self._job.recogniser_of(self._setting)
        detector = fitting.fit_or_load(self._job.detector_class, options, self.pipeline, recogniser)

        frames = self.pipeline.cached_frames(self.pipeline.distinct(samples))
        features = FeatureFolder(self._setting.features_folder)
        started = time.perf_counter()
        scores = score_frames(detector, frames, fitting.context(features, recogniser), "scoring")
        seconds = time.perf_counter() - started + features.saved_seconds
        if np.isnan(scores).all():
            raise NonFiniteScores("`score` returned NaN for every frame")

        preprocessing = self.pipeline.preprocessing
        input_id = self.pipeline.input_id
        input_ids = map(input_id, frames.samples)
        by_input = dict(zip(input_ids, frames.split_by_sample(scores), strict=True))
        model_scores = ModelScores(
            scores={sample.id: by_input[input_id(sample)] for sample in samples},
            as_distributed=self._as_distributed,
            face=preprocessing.equalising.face if preprocessing.equalising else None,
            model=fitting.state.model,
            crop_size=preprocessing.crop.size,
        )
        parameters = _parameter_count(detector)
        curves = fitting.log.curves()
        return ModelOutcome(fitting.state, curves, model_scores, len(frames), seconds, parameters)

    def _show_progress(self, what: str, done: int, total: int, detail: str = "") -> None:
        self._job.progress(self._progress_prefix + what, done, total, detail)


def _parameter_count(detector: Detector) -> int | None:
    """Read the optional `parameter_count`. A mistake in it must not cost the training."""
    with suppress(Exception):
        count = getattr(detector, "parameter_count")  # noqa: B009
        return int(count() if callable(count) else count)
    return None
