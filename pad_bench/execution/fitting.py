"""Fits and saves one of a job's models, or loads it if an earlier start of the job got that far."""

import shutil
import time
import uuid
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import SupportsFloat

from pydantic import BaseModel, ValidationError

from pad_bench.api import Context, Detector, Options, Recogniser
from pad_bench.cache.features import FeatureFolder
from pad_bench.console import ShowProgress
from pad_bench.execution.job_logs import TensorBoardEvents, log_folder
from pad_bench.execution.job_spec import JobSpec, SettingSpec
from pad_bench.execution.training_log import TrainingLog
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.privacy import without_private_folders
from pad_bench.results.models import SeenSamples, delete_model, provenance_file
from pad_bench.results.record import KeptStep
from pad_bench.splits.fold import visible_to_fit
from pad_bench.storage import atomically, write_text, writing_to_cache

SECONDS_BETWEEN_STATE_WRITES = 10


class FitState(BaseModel):
    """The time spent on a fit, its notes and warnings, and the name of its saved model.

    The workspace keeps this across restarts. The training steps are in the detector's checkpoint.
    """

    seconds: float = 0
    model: str = ""
    """The name of the model's folder, once the model is saved."""
    notes: list[str] = []
    warnings: list[str] = []
    kept_step: KeptStep | None = None


class Fitting:
    """The training of one model."""

    def __init__(
        self,
        spec: JobSpec,
        setting: SettingSpec,
        folder: Path,
        device: str,
        progress: ShowProgress,
        name: str = "",
    ) -> None:
        """`folder` is this training's own part of the job's workspace.

        `name` is a folder name that tells it from the job's other trainings in TensorBoard.
        """
        self._spec, self._device, self._progress = spec, device, progress
        self._setting, self._folder = setting, folder
        self._state_file, self._checkpoints = folder / "fit.json", folder / "checkpoints"
        self.log = TrainingLog(folder / "curves.jsonl")
        self._events = TensorBoardEvents(log_folder(spec.job.folder) / name)
        self._latest_loss = ""
        """The detail of the progress line, such as `loss 0.31`."""
        self.state = FitState()
        with suppress(FileNotFoundError, ValidationError):
            self.state = FitState.model_validate_json(self._state_file.read_bytes())

    def context(self, features: FeatureFolder, recogniser: Recogniser | None) -> Context:
        """Return the context for `score`."""
        with writing_to_cache():
            self._checkpoints.mkdir(parents=True, exist_ok=True)
        return Context(
            seed=self._spec.job.recipe.seed,
            device=self._device,
            progress=self._progress,
            checkpoints=self._checkpoints,
            features=features,
            note=self.state.notes.append,
            warn=self.state.warnings.append,
            recogniser=recogniser,
        )

    def fit_or_load(
        self,
        detector_class: type[Detector],
        options: Options,
        pipeline: InputPipeline,
        recogniser: Recogniser | None,
    ) -> Detector:
        """Fit and save the model, or load it if an earlier attempt at the job has saved it."""
        saved = self._spec.models_folder / self.state.model
        if self.state.model and saved.is_dir():
            return detector_class.load(saved, options)

        self.state = FitState(seconds=self.state.seconds)
        self._time_counted_until = time.perf_counter()
        detector, features = detector_class(options), FeatureFolder(self._setting.features_folder)
        fold, learning = self._spec.job.fold, self._spec.job.recipe.learning_of_fit
        if learning != "frozen":
            train = pipeline.cached_frames(pipeline.distinct(visible_to_fit(fold.train, learning)))
            dev = pipeline.cached_frames(pipeline.distinct(visible_to_fit(fold.dev, learning)))
            dev.numbered_like = train
            context = replace(
                self.context(features, recogniser),
                progress=self._on_progress,
                log=self._on_log,
                record_kept_step=self._on_kept_step,
            )
            with closing(self._events):
                detector.fit(train, dev, context)
            for name in train.unknown_groups:
                context.note(
                    f"The detector uses groups by {name!r}, but no training sample has one."
                )
        self.state.seconds += features.saved_seconds
        self._count_time()
        self.state.model = self._save(detector)
        self._write_state()
        return detector

    def discard(self) -> None:
        """Delete the saved model, if there is one, and the checkpoints."""
        if self.state.model:
            delete_model(self._spec.models_folder / self.state.model)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _on_progress(self, what: str, done: int, total: int) -> None:
        """Show the progress, and now and then store the time spent, which a resumed job adds to."""
        self._progress(what, done, total, self._latest_loss)
        if done >= total:
            self._latest_loss = ""
        if time.perf_counter() - self._time_counted_until > SECONDS_BETWEEN_STATE_WRITES:
            self._count_time()

    def _on_log(self, step: int, **values: SupportsFloat) -> None:
        numbers = self.log.add(step, values)
        self._events.add(step, numbers)
        for name, value in numbers.items():
            if name.rpartition("/")[2] == "loss":  # a later stage logs it as `STAGE/loss`
                self._latest_loss = f"loss {value:.3g}"

    def _on_kept_step(self, step: int, rule: str) -> None:
        self.state.kept_step = KeptStep(step=step, rule=without_private_folders(rule))

    def _count_time(self) -> None:
        now = time.perf_counter()
        self.state.seconds += now - self._time_counted_until
        self._time_counted_until = now
        self._write_state()

    def _write_state(self) -> None:
        with writing_to_cache():
            write_text(self._state_file, self.state.model_dump_json())

    def _save(self, detector: Detector) -> str:
        """Save the model with its provenance, and return the name of its folder."""
        name = f"{self._spec.job.recipe.key[:16]}-{uuid.uuid4().hex[:8]}"
        model_folder = self._spec.models_folder / name
        with atomically(model_folder, durable=True) as folder:
            folder.mkdir()
            detector.save(folder)
            _apply_umask(folder)
        job = self._spec.job
        fitted_on = visible_to_fit(job.fold.train, job.recipe.learning_of_fit) + job.fold.dev
        seen = SeenSamples.of(fitted_on, self._spec.digests)
        provenance = self._setting.provenance.model_copy(update={"seen": seen})
        write_text(provenance_file(model_folder), provenance.model_dump_json())
        return name


def _apply_umask(folder: Path) -> None:
    """Give a new folder's content the user's usual permissions, which the folder itself has.

    safetensors and other libraries write by way of a temporary file that only its owner can read.
    """
    for path in folder.rglob("*"):
        if path.is_symlink():
            continue
        if path.is_dir():
            shutil.copymode(folder, path)
        else:
            path.chmod(path.stat().st_mode | (folder.stat().st_mode & 0o666))
