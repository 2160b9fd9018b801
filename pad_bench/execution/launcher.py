"""Runs the unfinished jobs of some plans. Each gets its own process, so a crash costs one job."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from pad_bench.api import JobsFailed, UserError
from pad_bench.console import note
from pad_bench.execution.job_logs import has_tensorboard, log_folder
from pad_bench.execution.job_spec import JobFailure, JobSpec
from pad_bench.execution.preparing import prepare_jobs
from pad_bench.execution.workspace import Workspace
from pad_bench.planning.plan import RunPlan
from pad_bench.registry.detectors import load_detector
from pad_bench.results.last_use import mark_as_current
from pad_bench.results.names import NAME_FILE, read_name, write_name
from pad_bench.results.store import job_folders, readable_jobs
from pad_bench.storage import models_folder


class Launcher(Protocol):
    """Starts workers and waits for them: `LocalLauncher` or `SlurmLauncher`."""

    def device_kind(self) -> str:
        """Return `cpu`, `cuda` or `mps`, for the detectors that can use a GPU."""

    def check_devices(self) -> None:
        """Raise `UserError` if it is already clear that a job could not use its GPU."""

    def run(self, specs: list[JobSpec]) -> dict[Path, JobFailure]:
        """Run the jobs, and return the known failures by the job's result folder."""


def execute(plans: Sequence[RunPlan], launcher: Launcher) -> None:
    """Run the jobs that have no result yet. A failed job stops no other, but raises at the end."""
    total = sum(len(plan.jobs) for plan in plans)
    if stored := sum(job.done for plan in plans for job in plan.jobs):
        note(f"Reusing the stored results of {stored} of {total} jobs.")
    unfinished = []
    for plan in plans:
        if jobs := [job for job in plan.jobs if not job.done]:
            _check_writable(jobs[0].folder.parent)
            _check_writable(models_folder())
            unfinished.append((plan, jobs))

    # Cropping may take hours, so whatever else could stop the jobs is found first.
    if any(plan.uses_gpu for plan, _ in unfinished):
        launcher.check_devices()
    for plan, _ in unfinished:
        load_detector(plan.detector)
        for setting in plan.settings:
            setting.options.fetch_weights()
            if setting.recogniser:
                setting.recogniser.create()  # which downloads and checks its weights

    specs = []
    for plan, jobs in unfinished:
        specs += prepare_jobs(plan, jobs, title_names_run=len(plans) > 1)
    for plan in plans:
        if name := plan.jobs[0].recipe.name:
            _give_name(plan.jobs[0].folder.parent, name)

    failures = _launch(specs, launcher) if specs else {}
    finished = {job.folder.parent: job.folder for plan in plans for job in plan.jobs if job.done}
    mark_as_current(readable_jobs(finished.values()))
    _raise_if_failed(specs, failures)


def _give_name(run_folder: Path, name: str) -> None:
    """Name a run. An earlier attempt that had this name, but never finished a job, loses it."""
    for name_file in run_folder.parent.glob(f"*/{NAME_FILE}"):
        if read_name(name_file.parent) == name and not job_folders(name_file.parent):
            name_file.unlink(missing_ok=True)
    write_name(run_folder, name)


def _launch(specs: list[JobSpec], launcher: Launcher) -> dict[Path, JobFailure]:
    _say_where_logs_are(specs)
    workspaces = [Workspace.of(spec.job) for spec in specs]
    try:
        for spec, workspace in zip(specs, workspaces, strict=True):
            workspace.announce(spec.job.recipe)
        return launcher.run(specs)
    finally:
        # Only a job that has started and not finished has anything to show or to resume from.
        for workspace in workspaces:
            is_finished = workspace.result_folder.exists() and not workspace.is_running
            if is_finished or not workspace.spec_file.exists():
                workspace.remove()


def _say_where_logs_are(specs: list[JobSpec]) -> None:
    folder = os.path.commonpath({log_folder(spec.job.folder).parent for spec in specs})
    note(f"The logs of finished jobs are kept in {folder}")
    if has_tensorboard() and any(spec.job.recipe.learning_of_fit != "frozen" for spec in specs):
        note("To follow the training, give that folder to `tensorboard --logdir`.")


def _raise_if_failed(specs: list[JobSpec], failures: dict[Path, JobFailure]) -> None:
    unknown = JobFailure(cause="it did not finish")
    failed = [(spec, failures.get(spec.job.folder, unknown)) for spec in specs if not spec.job.done]
    if not failed:
        return
    if len(failed) == len(specs) and all(failure.is_user_error for _, failure in failed):
        raise UserError("\n".join(dict.fromkeys(failure.cause for _, failure in failed)))
    lines = [f"{len(failed)} of {len(specs)} jobs failed."]
    for spec, failure in failed:
        log = Workspace.of(spec.job).log
        where = f"The log is {log}" if log.exists() else "Not started."
        lines.append(f"{spec.title}: {failure.cause.rstrip('.')}. {where}")
    raise JobsFailed("\n".join(lines))


def _check_writable(folder: Path) -> None:
    """Find out now whether the folder can be written to, and not after hours of training."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Use another.") from error
