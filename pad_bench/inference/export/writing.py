"""Exports one job's model. The file appears only after it has been loaded again and checked."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pad_bench.api import Options, Pixels, RecogniserDetectorOptions, UserError
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.inference.export import ONNX_SUFFIX, archive, onnx_file
from pad_bench.inference.export.card import Description, ModelCard
from pad_bench.inference.export.describing import describe_model
from pad_bench.inference.export.opening import ExportedFile, option_member
from pad_bench.inference.export.pickles import holds_pickle
from pad_bench.inference.export.self_check import (
    SAME_MACHINE_TOLERANCE,
    score_patterns,
    scores_agree,
)
from pad_bench.inference.loaded_model import LoadedModel
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.registry.recognisers import recogniser_named_by
from pad_bench.results.models import find_model
from pad_bench.results.store import StoredJob
from pad_bench.splits.fold import pick_per_class
from pad_bench.storage import atomically, expand_user
from pad_bench.training import backbone_store

CHECKED_PER_CLASS = 16
"""An ONNX graph is checked on one frame of this many dev samples of each class."""


def export_model(
    trained: TrainedRun, job: StoredJob, file: Path, threshold: str | float | None
) -> ModelCard:
    """Write a `.padbench` or an `.onnx` file, as its name says. `trained` must be on the CPU."""
    stored = load_run_scores([job], EvaluationOptions(threshold=threshold))
    with TemporaryDirectory() as name, atomically(file, durable=True) as partial:
        scratch = Path(name)
        options = trained.options_of(job, scratch)
        option_files = _option_files(options)
        store = backbone_store.BackboneStore(scratch / archive.BACKBONES_FOLDER, True)
        with backbone_store.using(store), trained.load_model(job) as model:
            description = describe_model(trained, stored, model, list(option_files))
            if file.suffix.lower() == ONNX_SUFFIX:
                _export_onnx(trained, job, model, description, partial)
            else:
                model_folder = find_model(job.record.first_ranked_set.model or job.record.model)
                members = _members(archive.MODEL_FOLDER, model_folder)
                members |= _members(archive.BACKBONES_FOLDER, store.folder)
                if recogniser := recogniser_named_by(options, trained.registry):
                    for weights in recogniser.options.weight_files():
                        members[f"{archive.RECOGNISER_FOLDER}/{weights.name}"] = weights
                _export_archive(trained, description, members, option_files, partial)
    return description.card


def _export_archive(
    trained: TrainedRun,
    description: Description,
    members: dict[str, Path],
    option_files: dict[str, Path],
    file: Path,
) -> None:
    """Write the archive. It gets the options' files only if the model fails without them.

    Most such files, like a backbone's initial weights, were needed for the training alone.
    """
    _refuse_pickles(description.card.detector, members)
    archive.write_archive(file, description, members)
    problem = _why_archive_differs(trained, file)
    if problem and option_files:
        for name, path in option_files.items():
            members |= _members(option_member(name, path), path)
        _refuse_pickles(description.card.detector, members)
        archive.write_archive(file, description, members)
        problem = _why_archive_differs(trained, file)
    if problem:
        raise UserError(
            f"{description.card.detector} cannot be exported, because it does not work from the "
            f"file alone. Its `save` must store all that `load` and `score` need. {problem}"
        )


def _why_archive_differs(trained: TrainedRun, file: Path) -> str | None:
    """Load the file as its user will, and say what goes wrong, if anything does."""
    try:
        exported = ExportedFile(file)
        found = score_patterns(exported.load("cpu", trained.registry.files))
    except Exception as error:  # whatever a plugin raises once its files are gone
        return str(error).replace(str(file), "the file")
    check = exported.card.self_check
    expected = np.array(check.scores, np.float64)
    if not scores_agree(expected, found, check.score_range, SAME_MACHINE_TOLERANCE):
        return "Its scores differ from those of the run's model."
    return None


def _export_onnx(
    trained: TrainedRun, job: StoredJob, model: LoadedModel, description: Description, file: Path
) -> None:
    card = description.card
    onnx_file.check_can_trace(model, card.detector)
    crops = _dev_crops(trained, job, model)
    expected = model.score_crops(crops)
    onnx_file.write_onnx(file, model, description)
    refusal = f"The ONNX graph of {card.detector} was not written, because"
    try:
        found = ExportedFile(file).load("cpu").score_crops(crops)
    except UserError as error:
        raise UserError(
            f"{refusal} it does not run, or disagrees with the model. {onnx_file.ALTERNATIVE}"
        ) from error
    if not scores_agree(expected, found, card.self_check.score_range, SAME_MACHINE_TOLERANCE):
        raise UserError(
            f"{refusal} it disagrees with the model: on {len(crops)} dev frames, their scores "
            f"differ by up to {np.max(np.abs(found - expected)):.3g}. {onnx_file.ALTERNATIVE}"
        )


def _dev_crops(trained: TrainedRun, job: StoredJob, model: LoadedModel) -> Pixels:
    """Return some of the job's dev frames, or if it has no dev set, some of its test frames."""
    files = job.record.first_ranked_set
    classes = pick_per_class(trained.samples_in(job, files.dev or files.test), CHECKED_PER_CLASS)
    pipeline = trained.pipeline(model)
    frames = pipeline.cached_frames(pipeline.prepare([s for c in classes.values() for s in c]))
    return frames.read(frames.middle_frames())


def _option_files(options: Options) -> dict[str, Path]:
    """Return the file or the folder of each option that names one, be it as a path or as text."""
    files = {}
    for name, value in options:
        if name == "weights" and isinstance(options, RecogniserDetectorOptions):
            continue  # the recogniser says which of those files it needs
        if isinstance(value, Path):
            files[name] = value
        elif isinstance(value, str) and os.path.isfile(expand_user(value)):  # noqa: PTH113
            files[name] = expand_user(value)
    return files


def _members(name: str, path: Path) -> dict[str, Path]:
    """Return a file, or all files of a folder, by their names in the archive."""
    if path.is_file():
        return {name: path}
    files = filter(Path.is_file, path.rglob("*"))
    return {f"{name}/{file.relative_to(path).as_posix()}": file for file in files}


def _refuse_pickles(detector: str, members: dict[str, Path]) -> None:
    for file in members.values():
        if holds_pickle(file):
            raise UserError(
                f"{detector} cannot be exported, because its {file.name} is a pickle, which can "
                "run code when it is loaded. Have it use safetensors, `numpy.savez` or JSON."
            )
