"""What a worker does: fit, save, score, and store the result."""

import math
import shutil
import sys
import time
import uuid
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from pad_bench.api import Context, Detector, Options, Progress, UserError
from pad_bench.data.cached_frames import CachedFrames
from pad_bench.data.features import FeatureFolder
from pad_bench.loading import resolve
from pad_bench.results.writing import Scored, write_result
from pad_bench.runner.code_digest import detector_digest, options_digest
from pad_bench.runner.order import Order, shown
from pad_bench.runner.scoring import score_frames
from pad_bench.runner.workspace import Workspace
from pad_bench.splits.fold import distinct
from pad_bench.storage import atomically, remove_partials, write_text
from pad_bench.training import cpu_name

SECONDS_BETWEEN_CLOCKINGS = 10
FIT = "fit.json"


class Fit(BaseModel):
    """How far the fit has come, kept in the workspace for a job that is stopped and goes on."""

    seconds: float = 0
    model: str = ""
    """Set once it is saved."""
    notes: list[str] = []
    warnings: list[str] = []


def run_job(order: Order, workspace: Workspace, device: str, progress: Progress) -> None:
    recipe, code = order.recipe, resolve(order.code)
    if detector_digest(order.code) != recipe.source_digest:
        raise UserError(f"The source of {recipe.detector} changed during the run. Run it again.")
    if device != "cpu":
        from pad_bench.training.device import use_device

        device = use_device(device)
    options = code.options_class.model_validate(order.origin.options)
    _check_files(order, options, workspace)
    detector, fit = _fitted(order, code, options, workspace, device, progress)

    started = time.perf_counter()
    context, views, count = _context(order, workspace, device, progress, fit), [], 0
    for view in order.views:
        samples = distinct(order.dev, *view.tests.values())
        frames = CachedFrames(samples, view.crops, options.crop())
        what = f"scoring at {view.face} pixels" if view.face else "scoring"
        scores = score_frames(detector, samples, frames, context, what)
        if all(math.isnan(value) for values in scores.values() for value in values.values()):
            raise ValueError("`score` returned NaN for every frame")
        views.append(Scored(view.tests, scores, view.face))
        count += len(frames)
    seconds = {"fit": fit.seconds, "score": time.perf_counter() - started}

    train = shown(order.train, recipe.learning)
    used = {train[i].id for i in CachedFrames(train, order.views[0].crops, options.crop()).sample}
    attacks = sum(sample.is_attack for sample in train if sample.id in used)
    _check_files(order, options, workspace)
    remove_partials(order.result)
    write_result(
        order.result,
        recipe,
        order.dev,
        views,
        device=_describe(device),
        seconds=seconds,
        scored_frames=count,
        parameters=_parameters(detector),
        trained_on={"bonafide": len(used) - attacks, "attack": attacks},
        left_out=[sample.id for sample in train if sample.id not in used],
        model=fit.model,
        notes=list(dict.fromkeys(fit.notes)),
        warnings=list(dict.fromkeys(fit.warnings)),
    )


def _check_files(order: Order, options: Options, workspace: Workspace) -> None:
    if options_digest(options) != order.options_digest:
        (workspace.folder / FIT).unlink(missing_ok=True)
        shutil.rmtree(workspace.checkpoints, ignore_errors=True)
        raise UserError("A file that an option names changed during the run. Run it again.")


def _parameters(detector: Detector) -> int | None:
    """A slip in this optional member must not cost the training."""
    with suppress(Exception):
        count = getattr(detector, "parameter_count")  # noqa: B009
        return int(count() if callable(count) else count)
    return None


def _fitted(
    order: Order, code: Any, options: Options, workspace: Workspace, device: str, show: Progress
) -> tuple[Detector, Fit]:
    file, fit = workspace.folder / FIT, Fit()
    with suppress(FileNotFoundError, ValidationError):
        fit = Fit.model_validate_json(file.read_bytes())
    if fit.model and (order.models / fit.model).is_dir():
        return code.load(order.models / fit.model, options), fit
    fit, clocked = Fit(seconds=fit.seconds), time.perf_counter()

    def clock() -> None:
        nonlocal clocked
        fit.seconds, clocked = fit.seconds + time.perf_counter() - clocked, time.perf_counter()
        write_text(file, fit.model_dump_json())

    def progress(what: str, done: int, total: int) -> None:
        show(what, done, total)
        if time.perf_counter() - clocked > SECONDS_BETWEEN_CLOCKINGS:
            clock()

    detector: Detector = code(options)
    if (learning := order.recipe.learning) != "frozen":
        train, dev = (
            CachedFrames(shown(samples, learning), order.views[0].crops, options.crop())
            for samples in (order.train, order.dev)
        )
        detector.fit(train, dev, _context(order, workspace, device, progress, fit))
    clock()
    model = f"{order.recipe.key[:16]}-{uuid.uuid4().hex[:8]}"
    with atomically(order.models / model, durable=True) as folder:
        folder.mkdir()
        detector.save(folder)
    write_text(order.models / f"{model}.json", order.origin.model_dump_json())
    fit.model = model
    write_text(file, fit.model_dump_json())
    return detector, fit


def _context(
    order: Order, workspace: Workspace, device: str, progress: Progress, fit: Fit
) -> Context:
    workspace.checkpoints.mkdir(parents=True, exist_ok=True)
    places = workspace.checkpoints, FeatureFolder(order.features)
    return Context(
        order.recipe.seed, device, progress, *places, fit.notes.append, fit.warnings.append
    )


def _describe(device: str) -> str:
    # torch takes seconds to load, and its precision says nothing of a detector without it.
    if device == "cpu" and "torch" not in sys.modules:
        return cpu_name()
    from pad_bench.training.device import describe

    return describe(device)
