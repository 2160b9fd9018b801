"""Fits and saves one of a job's models, or loads it if an earlier start of the job got that far."""

import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from pad_bench.api import Context, Detector, Options, Progress
from pad_bench.cache.features import FeatureFolder
from pad_bench.execution.job_spec import JobSpec, visible_to_fit
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.crop_reader import FaceFrames
from pad_bench.storage import atomically, write_text, writing_to_cache

SECONDS_BETWEEN_CLOCKINGS = 10


class FitState(BaseModel):
    """How far a fit has come. It is kept in the workspace, for a job that stops and resumes."""

    seconds: float = 0
    model: str = ""
    """The name of the model's folder, once it is saved."""
    notes: list[str] = []
    warnings: list[str] = []


class Fitting:
    """One training. `folder` is its own part of the job's workspace."""

    def __init__(self, order: JobSpec, folder: Path, device: str, progress: Progress) -> None:
        self._order, self._device, self._progress = order, device, progress
        self._file, self._checkpoints = folder / "fit.json", folder / "checkpoints"
        self.state = FitState()
        with suppress(FileNotFoundError, ValidationError):
            self.state = FitState.model_validate_json(self._file.read_bytes())

    def context(self, features: FeatureFolder, progress: Progress | None = None) -> Context:
        with writing_to_cache():
            self._checkpoints.mkdir(parents=True, exist_ok=True)
        return Context(
            seed=self._order.recipe.seed,
            device=self._device,
            progress=progress or self._progress,
            checkpoints=self._checkpoints,
            features=features,
            note=self.state.notes.append,
            warn=self.state.warnings.append,
        )

    def fitted(self, code: type[Detector], options: Options, crops: CropCache) -> Detector:
        order = self._order
        if self.state.model and (order.models / self.state.model).is_dir():
            return code.load(order.models / self.state.model, options)
        self.state, self._clocked = FitState(seconds=self.state.seconds), time.perf_counter()
        detector, features = code(options), FeatureFolder(order.features)
        if (learning := order.recipe.learning) != "frozen":
            train = FaceFrames(visible_to_fit(order.train, learning), crops)
            dev = FaceFrames(visible_to_fit(order.dev, learning), crops)
            detector.fit(train, dev, self.context(features, self._progress_and_clock))
        self.state.seconds += features.saved_seconds
        self._clock()
        self.state.model = self._save(detector)
        self._store_state()
        return detector

    def _progress_and_clock(self, what: str, done: int, total: int) -> None:
        self._progress(what, done, total)
        if time.perf_counter() - self._clocked > SECONDS_BETWEEN_CLOCKINGS:
            self._clock()

    def _clock(self) -> None:
        now = time.perf_counter()
        self.state.seconds += now - self._clocked
        self._clocked = now
        self._store_state()

    def _store_state(self) -> None:
        with writing_to_cache():
            write_text(self._file, self.state.model_dump_json())

    def _save(self, detector: Detector) -> str:
        order = self._order
        name = f"{order.recipe.key[:16]}-{uuid.uuid4().hex[:8]}"
        with atomically(order.models / name, durable=True) as folder:
            folder.mkdir()
            detector.save(folder)
            _apply_umask(folder)
        write_text(order.models / f"{name}.json", order.origin.model_dump_json())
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
