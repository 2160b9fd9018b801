"""Has the jobs of some plans run, each in a process of its own, so that a crash costs one job."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import JobsFailed, UserError
from pad_bench.console import note
from pad_bench.results.record import Recipe
from pad_bench.runner.benchmark import Job
from pad_bench.runner.order import Event, Order, Origin, View, shown
from pad_bench.runner.plan import Plan
from pad_bench.runner.views import prepare_views
from pad_bench.runner.workspace import Workspace
from pad_bench.storage import cache_folder, digest, models_folder


@dataclass
class Task:
    """A job that is still to do."""

    name: str
    plan: Plan
    job: Job
    views: list[View]
    workspace: Workspace
    failure: Event | None = None

    def place_order(self) -> None:
        job, plan = self.job, self.plan
        options = plan.options.model_dump(mode="json")
        options |= {n: str(v.absolute()) for n, v in plan.options if isinstance(v, Path)}
        sharers = [plan.detector.feature_cache or plan.detector.name, job.recipe.source_digest]
        is_published = bool(plan.benchmark.dataset.expected)
        order = Order(
            recipe=_with_losses(job, self.views[0]) if is_published else job.recipe,
            code=plan.detector.code,
            options_digest=plan.options_digest,
            origin=Origin(data=plan.benchmark.sources, plugins=plan.plugins, options=options),
            train=job.fold.train,
            dev=job.fold.dev,
            views=self.views,
            features=cache_folder().absolute() / "features" / digest(sharers)[:16],
            models=models_folder().absolute(),
            result=job.folder.absolute(),
        )
        self.workspace.place(order)


Launcher = Callable[[list[Task]], None]
"""Runs the tasks, and sets the `failure` of those that fail."""


def execute(plans: Sequence[Plan], launch: Launcher) -> None:
    """Run the jobs that have no result yet. A failure stops no other."""
    todo = [(plan, [job for job in plan.jobs if not job.done]) for plan in plans]
    total = sum(len(plan.jobs) for plan in plans)
    if stored := total - sum(len(jobs) for _, jobs in todo):
        note(f"Reusing the stored results of {stored} of {total} jobs.")
    todo = [(plan, jobs) for plan, jobs in todo if jobs]
    for _, jobs in todo:
        _check_writable(jobs[0].folder.parent)
        _check_writable(models_folder())
    tasks = []
    for plan, jobs in todo:
        views = prepare_views(plan, jobs)
        for job in jobs:
            recipe = job.recipe
            run = f"{recipe.label}, " * (len(plans) > 1)
            name = f"{run}{recipe.fold}, seed {recipe.seed}"
            tasks.append(Task(name, plan, job, views[job.fold.name], Workspace.of(job.folder)))
            tasks[-1].workspace.enlist(recipe, job.folder)
    try:
        if tasks:
            launch(tasks)
    finally:  # what never started leaves nothing to show or to go on from
        for task in (task for task in tasks if not task.workspace.order.exists()):
            task.workspace.remove()
    _raise_failures(tasks)


def _raise_failures(tasks: list[Task]) -> None:
    for task in (task for task in tasks if task.job.done and not task.workspace.running):
        task.workspace.remove()
    failed = [(task, task.failure or Event()) for task in tasks if not task.job.done]
    mistakes = dict.fromkeys(failure.mistake for _, failure in failed)
    if len(failed) == len(tasks) > 0 and None not in mistakes:
        raise UserError("\n".join(map(str, mistakes)))
    if failed:
        lines = []
        for task, failure in failed:
            log, cause = task.workspace.log, failure.cause or "it did not finish"
            where = f"The log is {log}" if log.exists() else "Not started."
            lines.append(f"{task.name}: {cause.rstrip('.')}. {where}")
        raise JobsFailed("\n".join([f"{len(failed)} of {len(tasks)} jobs failed.", *lines]))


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
