"""Has the jobs of some plans run, each in a process of its own, so that a crash costs one job."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import JobsFailed, UserError
from pad_bench.console import note
from pad_bench.execution.job_spec import Event, JobSpec, ModelProvenance
from pad_bench.execution.preparing import prepare_jobs
from pad_bench.execution.workspace import Workspace
from pad_bench.planning.benchmark import Job
from pad_bench.planning.plan import Plan
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.splits.fold import unique_samples
from pad_bench.storage import cache_folder, digest, models_folder


@dataclass
class Task:
    """A job that is still to do."""

    name: str
    plan: Plan
    job: Job
    preprocessings: list[Preprocessing]
    workspace: Workspace
    failure: Event | None = None

    def place_order(self) -> None:
        job, plan = self.job, self.plan
        options = plan.options.model_dump(mode="json")
        options |= {n: str(v.absolute()) for n, v in plan.options if isinstance(v, Path)}
        sharers = plan.detector.feature_cache or plan.detector.name
        features = digest([sharers, job.recipe.source_digest, plan.option_files])
        samples = unique_samples(job.fold.train, job.fold.dev, job.fold.tested)
        order = JobSpec(
            recipe=job.recipe,
            code=plan.detector.code,
            options_digest=plan.options_digest,
            origin=ModelProvenance(
                data=plan.benchmark.sources, plugins=plan.plugins, options=options
            ),
            train=job.fold.train,
            dev=job.fold.dev,
            tests=job.fold.tests,
            digests={sample.id: plan.benchmark.digests[sample.id] for sample in samples},
            preprocessings=self.preprocessings,
            features=cache_folder().absolute() / "features" / features[:16],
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
        for job, preprocessings in prepare_jobs(plan, jobs):
            recipe = job.recipe
            run = f"{recipe.label}, " * (len(plans) > 1)
            name = f"{run}{recipe.fold}, seed {recipe.seed}"
            tasks.append(Task(name, plan, job, preprocessings, Workspace.of(job.folder)))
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
