"""What a worker does: fit, save, score, and store the result."""

import math
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pad_bench.api import Detector, Options, Progress, UserError
from pad_bench.cache.entries import CacheMiss
from pad_bench.cache.features import FeatureFolder
from pad_bench.execution.fitting import FitState, Fitting
from pad_bench.execution.job_spec import JobSpec, visible_to_fit
from pad_bench.execution.workspace import Workspace
from pad_bench.inference.scoring import score_frames
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.crop_reader import FaceFrames
from pad_bench.privacy import without_private_folders
from pad_bench.registry.fingerprint import detector_digest, options_digest
from pad_bench.registry.loading import resolve
from pad_bench.results.writing import FrameScores, ModelScores, write_result
from pad_bench.splits.fold import unique_samples
from pad_bench.storage import remove_partials
from pad_bench.training import cpu_name

MAX_RESTARTS = 3
"""A model's work starts again this often if its cached features are lost while it reads them."""


class ModelOutcome(NamedTuple):
    """One model's fit, and its scores of the dev and test sets."""

    fit: FitState
    scores: FrameScores
    scored_frames: int
    score_seconds: float
    parameters: int | None


def run_job(order: JobSpec, workspace: Workspace, device: str, progress: Progress) -> None:
    recipe, code = order.recipe, resolve(order.code)
    if detector_digest(order.code) != recipe.source_digest:
        raise UserError(f"The source of {recipe.detector} changed during the run. Run it again.")
    if device != "cpu":
        from pad_bench.training.device import use_device

        device = use_device(device)
    options = code.options_class.model_validate(order.origin.options)
    _check_files(order, options, workspace)

    scored, notes, warnings = [], [], []
    for index, preprocessing in enumerate(order.preprocessings):
        equalising, crops = preprocessing.equalising, CropCache(preprocessing, order.digests)
        as_distributed = recipe.protocol.equalise is not None and equalising is None
        prefix = "As distributed: " if as_distributed else ""
        folder = workspace.trainings / str(index)
        outcome = _run_model(order, code, options, crops, folder, device, progress, prefix.lower())
        scored.append(
            ModelScores(
                order.tests,
                outcome.scores,
                as_distributed=as_distributed,
                face=equalising.face if equalising else None,
                model=outcome.fit.model,
                crop_size=preprocessing.crop.size,
            )
        )
        notes += [prefix + without_private_folders(text) for text in outcome.fit.notes]
        warnings += [prefix + without_private_folders(text) for text in outcome.fit.warnings]

    # The last model is the ranked one, which the record's own fields describe.
    train = visible_to_fit(order.train, recipe.learning)
    used = {sample.id for sample in train if crops.has_face(sample)}
    attacks = sum(sample.is_attack for sample in train if sample.id in used)
    _check_files(order, options, workspace)
    remove_partials(order.result)
    write_result(
        order.result,
        recipe,
        order.dev,
        scored,
        device=_describe(device),
        seconds={"fit": outcome.fit.seconds, "score": outcome.score_seconds},
        scored_frames=outcome.scored_frames,
        parameters=outcome.parameters,
        trained_on={"bonafide": len(used) - attacks, "attack": attacks},
        left_out=[sample.id for sample in train if sample.id not in used],
        faceless_dev_bona_fides=sum(not (s.is_attack or crops.has_face(s)) for s in order.dev),
        model=outcome.fit.model,
        notes=list(dict.fromkeys(notes)),
        warnings=list(dict.fromkeys(warnings)),
    )


def _run_model(
    order: JobSpec,
    code: Any,
    options: Options,
    crops: CropCache,
    folder: Path,
    device: str,
    progress: Progress,
    prefix: str,
) -> ModelOutcome:
    def show(what: str, done: int, total: int) -> None:
        progress(prefix + what, done, total)

    def fit_and_score() -> ModelOutcome:
        fitting = Fitting(order, folder, device, show)
        detector = fitting.fitted(code, options, crops)
        samples = unique_samples(order.dev, *order.tests.values())
        frames, features = FaceFrames(samples, crops), FeatureFolder(order.features)
        started = time.perf_counter()
        scores = score_frames(detector, samples, frames, fitting.context(features), "scoring")
        seconds = time.perf_counter() - started + features.saved_seconds
        if all(math.isnan(value) for values in scores.values() for value in values.values()):
            raise ValueError("`score` returned NaN for every frame")
        return ModelOutcome(fitting.state, scores, len(frames), seconds, _parameters(detector))

    for _ in range(MAX_RESTARTS):
        with suppress(CacheMiss):
            return fit_and_score()
    return fit_and_score()


def _check_files(order: JobSpec, options: Options, workspace: Workspace) -> None:
    if options_digest(options) != order.options_digest:
        shutil.rmtree(workspace.trainings, ignore_errors=True)
        # What was computed from the new file must not pass for the old one's.
        shutil.rmtree(order.features, ignore_errors=True)
        raise UserError("A file that an option names changed during the run. Run it again.")


def _parameters(detector: Detector) -> int | None:
    """A slip in this optional member must not cost the training."""
    with suppress(Exception):
        count = getattr(detector, "parameter_count")  # noqa: B009
        return int(count() if callable(count) else count)
    return None


def _describe(device: str) -> str:
    # torch takes seconds to load, and its precision says nothing of a detector without it.
    if device == "cpu" and "torch" not in sys.modules:
        return cpu_name()
    from pad_bench.training.device import describe

    return describe(device)
