"""Writes a job's folder: its score files and its record. The folder appears whole or not at all."""

import json
import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pad_bench.api import Sample
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.results.curves import CURVES_FILE, Curves, write_curves
from pad_bench.results.fusion import Fusion
from pad_bench.results.record import KeptStep, Recipe, Record, ScoredSet
from pad_bench.results.store import RECORD, seal_of
from pad_bench.results.tuning import Tuning
from pad_bench.scores.stored import write_scores
from pad_bench.splits.fold import Fold
from pad_bench.splits.protocol import AS_DISTRIBUTED_SUFFIX
from pad_bench.storage import atomically, file_digest, slug

RECORDED_LIBRARIES = (
    "padbench",
    "torch",
    "timm",
    "numpy",
    "pillow",
    "pillow-heif",
    "av",
    "facenet-pytorch",
    "scikit-learn",
    "scikit-image",
    "onnxruntime",
    "dlib",
    "dlib-bin",
)


@dataclass(frozen=True)
class ModelScores:
    """One model's scores of a fold's dev and test samples. An equalised job has two models."""

    scores: FrameScores
    as_distributed: bool = False
    """True for the unranked model of an equalised job, which saw the images as distributed."""
    face: int | None = None
    """The size in pixels that the faces were equalised to, if they were."""
    model: str | None = None
    """The name of the model's folder."""
    crop_size: int | None = None


@dataclass(frozen=True)
class TrainingSummary:
    """What a record says about a job's training. The defaults suit a job that trained nothing.

    `Record` describes the fields.
    """

    device: str = "unknown"
    seconds: dict[str, float] = field(default_factory=dict)
    scored_frames: int | None = None
    parameters: int | None = None
    trained_on: dict[str, int] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    faceless_dev_bona_fides: int = 0
    model: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    kept_step: KeptStep | None = None
    tuning: Tuning | None = None
    fusion: Fusion | None = None
    untracked_code: dict[str, str] = field(default_factory=dict)
    curves: Curves = field(default_factory=dict)


def write_result(
    target: Path,
    recipe: Recipe,
    fold: Fold,
    models: Sequence[ModelScores],
    training: TrainingSummary,
) -> None:
    """Write a job's folder. Of the `models`, the last is the ranked one."""
    with atomically(target, durable=True) as folder:
        folder.mkdir()
        test_sets = _write_score_files(folder, fold, models, recipe.simulated)
        if training.curves:
            write_curves(folder / CURVES_FILE, training.curves)
        record = Record(
            recipe=recipe,
            finished=datetime.now(UTC),
            device=training.device,
            versions=_library_versions(),
            seconds=training.seconds,
            scored_frames=training.scored_frames,
            parameters=training.parameters,
            trained_on=training.trained_on,
            left_out=training.left_out,
            faceless_dev_bona_fides=training.faceless_dev_bona_fides,
            model=training.model,
            notes=training.notes,
            warnings=training.warnings,
            kept_step=training.kept_step,
            tuning=training.tuning,
            fusion=training.fusion,
            untracked_code=training.untracked_code,
            test_sets=dict(sorted(test_sets.items())),
            checksums={file.name: file_digest(file) for file in sorted(folder.iterdir())},
        )
        record = record.model_copy(update={"seal": seal_of(json.loads(record.model_dump_json()))})
        (folder / RECORD).write_text(record.model_dump_json(indent=2) + "\n", "utf-8", newline="\n")


def _write_score_files(
    folder: Path, fold: Fold, models: Sequence[ModelScores], simulated: bool
) -> Mapping[str, ScoredSet]:
    """Write each model's dev and test scores, and return the files of each test set by its name."""
    test_sets: dict[str, ScoredSet] = {}
    for index, model in enumerate(models):
        dev_file = _dev_file_name(model, index) if fold.dev else None
        files: dict[str, Sequence[Sample]] = {dev_file: fold.dev} if dev_file else {}
        for name, samples in fold.tests.items():
            if model.as_distributed:
                name += AS_DISTRIBUTED_SUFFIX
            file = "test.csv" if name == "test" else f"test-{len(test_sets) + 1}-{slug(name)}.csv"
            files[file] = samples
            test_sets[name] = ScoredSet(
                test=file,
                dev=dev_file,
                face=model.face,
                model=model.model,
                crop_size=model.crop_size,
            )
        for file, members in files.items():
            write_scores(folder / file, members, model.scores, simulated=simulated)
    return test_sets


def _dev_file_name(model: ModelScores, index: int) -> str:
    if model.face:
        return f"dev-{model.face}px.csv"
    return "dev.csv" if index == 0 else "dev-equalised.csv"


def _library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in RECORDED_LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
