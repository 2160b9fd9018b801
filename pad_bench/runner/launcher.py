"""Runs a plan's jobs on this machine, each in a process of its own, so a crash costs one job."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pad_bench.api import JobsFailed, UserError
from pad_bench.console import note, progress
from pad_bench.results.record import Recipe
from pad_bench.results.store import Result, read_result, whole_seeds
from pad_bench.runner.order import Event, Order, View, shown
from pad_bench.runner.plan import Job, Plan
from pad_bench.runner.views import prepare_views
from pad_bench.storage import cache_folder, digest, models_folder


def execute(plan: Plan) -> list[Result]:
    """Run the jobs that have no result yet, and return the results of all."""
    todo = [job for job in plan.jobs if not job.done]
    if stored := len(plan.jobs) - len(todo):
        note(f"Reusing the stored results of {stored} of {len(plan.jobs)} jobs.")
    if todo:
        for folder in (todo[0].folder.parent, models_folder()):
            _check_writable(folder)
        views = prepare_views(plan, todo)
        failures = []
        for number, job in enumerate(todo, start=1):
            name = f"{job.recipe.fold}, seed {job.recipe.seed}"
            if failure := _launch(
                plan, job, views[job.fold.name], f"[{number}/{len(todo)}] {name}: "
            ):
                failures.append(f"{name}: {failure}")
        if failures:
            raise JobsFailed("\n".join([f"{len(failures)} of {len(todo)} jobs failed.", *failures]))
    note(f"Scores and records are in {plan.jobs[0].folder.parent}")
    folds = list(dict.fromkeys(job.fold.name for job in plan.jobs))
    return whole_seeds([read_result(job.folder) for job in plan.jobs], folds)


def child_environment() -> dict[str, str]:
    """A child process must find the very plugins that this one found."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def _check_writable(folder: Path) -> None:
    """Find out now, and not after hours of training."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Use another.") from error


def _with_losses(job: Job, view: View) -> Recipe:
    """A copy with unreadable files is not the whole benchmark, though their names are there."""
    needed = shown(job.fold.train, job.recipe.learning) + job.fold.dev + job.fold.tested
    if not (lost := {sample.id for sample in needed} - view.crops.keys()):
        return job.recipe
    gaps = filter(None, [job.recipe.incomplete, f"{len(lost):,} files cannot be read"])
    return job.recipe.model_copy(update={"incomplete": "; ".join(gaps)})


def _launch(plan: Plan, job: Job, views: list[View], prefix: str) -> str | None:
    """Run one worker to its end. Returns why it failed, if it did."""
    result = job.folder.absolute()
    workspace = cache_folder().absolute() / "jobs" / digest(str(result))[:16]
    workspace.mkdir(parents=True, exist_ok=True)
    sharers = [plan.detector.feature_cache or plan.detector.name, job.recipe.source_digest]
    order = Order(
        recipe=_with_losses(job, views[0]) if plan.published else job.recipe,
        code=plan.detector.code,
        device=plan.device,
        train=job.fold.train,
        dev=job.fold.dev,
        views=views,
        features=cache_folder().absolute() / "features" / digest(sharers)[:16],
        checkpoints=workspace / "checkpoints",
        models=models_folder(),
        result=result,
    )
    order_file, log_file = workspace / "order.json", workspace / "log.txt"
    order_file.write_text(order.model_dump_json(), encoding="utf-8")
    event = Event()
    with (
        log_file.open("w") as log,
        progress(prefix) as show,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "pad_bench.runner.worker", order_file],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=child_environment(),
        ) as worker,
    ):
        try:
            for line in worker.stdout or ():
                event = Event.model_validate_json(line)
                if event.progress:
                    show(*event.progress)
        except KeyboardInterrupt:
            worker.terminate()
            worker.communicate()  # it saves a checkpoint first
            raise
    if job.done:
        shutil.rmtree(workspace, ignore_errors=True)
        return None
    if event.mistake:
        raise UserError(event.mistake)
    cause = event.failure or f"its process ended with code {worker.returncode}"
    if worker.returncode == -9:
        cause = "its process was killed, perhaps for lack of memory"
    return f"{cause.rstrip('.')}. The log is {log_file}"
