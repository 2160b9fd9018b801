"""Finds out how the jobs of a results folder stand: finished, running, failed and so on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pad_bench.api import UserError
from pad_bench.execution.slurm import queued_jobs, slurm_id
from pad_bench.execution.workspace import Workspace
from pad_bench.results.names import read_name
from pad_bench.results.record import Recipe
from pad_bench.results.store import DamagedResult, StoredJob, check_job, job_folders, read_record

State = Literal["finished", "running", "waiting", "stopped", "failed", "damaged"]


@dataclass(frozen=True)
class JobStatus:
    result_folder: Path
    recipe: Recipe | None
    """None if the job's record cannot be read."""
    state: State
    cause: str | None = None
    log: Path | None = None


def job_statuses(results: Path, *, clear: bool) -> list[JobStatus]:
    """Return the status of each stored job, and of each unfinished one that the cache knows.

    With `clear`, the failed and stopped jobs are deleted from the cache instead.
    """
    statuses = [_stored_status(folder) for folder in job_folders(results)]
    unfinished = [
        (workspace, recipe)
        for workspace, recipe in Workspace.all_for(results)
        if not workspace.result_folder.exists()
    ]
    if not statuses and not unfinished:
        raise UserError(f"{results} has no jobs. Give the --out of `padbench run`.")

    queued = queued_jobs() if any(slurm_id(workspace) for workspace, _ in unfinished) else None
    for workspace, recipe in unfinished:
        state, cause = _unfinished_state(workspace, queued or set())
        if clear and state in ("failed", "stopped"):
            workspace.remove()
            continue
        named = recipe.model_copy(update={"name": read_name(workspace.result_folder.parent)})
        log = workspace.log if workspace.log.exists() else None
        statuses.append(JobStatus(workspace.result_folder, named, state, cause, log))
    return statuses


def _stored_status(folder: Path) -> JobStatus:
    recipe = None
    try:
        job = StoredJob(folder, read_record(folder))
        recipe = job.recipe
        check_job(job)
    except DamagedResult as error:
        return JobStatus(folder, recipe, "damaged", str(error))
    return JobStatus(folder, recipe, "finished")


def _unfinished_state(workspace: Workspace, queued: set[str]) -> tuple[State, str | None]:
    if workspace.is_running:
        return "running", None
    if failure := workspace.read_failure():
        return "failed", failure.cause
    if slurm_id(workspace) in queued or not workspace.spec_file.exists():
        return "waiting", None
    return "stopped", "run the same command again to resume it"
