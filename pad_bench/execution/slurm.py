"""Runs jobs as a Slurm job array, through submitit."""

import getpass
import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from pad_bench.api.errors import UserError, validation_error
from pad_bench.console import note, progress
from pad_bench.execution.job_spec import JobFailure, JobSpec
from pad_bench.execution.process import WorkerProcess, child_environment
from pad_bench.execution.workspace import Workspace
from pad_bench.storage import cache_folder, write_text

MAX_ARRAY_SIZE = 1000
"""Slurm's default MaxArraySize allows no more."""
MAX_REQUEUES = 20
DEFAULT_MINUTES = 240
WARNING_SECONDS = 90
"""How long before its time limit a job is told to save a checkpoint."""


class SlurmOptions(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """The values of `--partition`, `--time`, `--gpus` and `--sbatch`."""

    partition: str | None = None
    time: str | None = None
    gpus: str | None = None
    sbatch: dict[str, str] = {}


class SlurmLauncher:
    """Implements `Launcher`. It submits the jobs, and waits until Slurm has ended them all."""

    def __init__(self, device: str, options: Mapping[str, object]) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise UserError("Slurm chooses each job's GPU. Use --device auto or cpu with --slurm.")
        try:
            self._options = SlurmOptions.model_validate(options)
        except ValidationError as error:
            raise validation_error("Slurm option", error) from error
        self.on_cpu = device == "cpu"
        self._check_setup()
        self._minutes = parse_minutes(self._options.time)

    def run(self, specs: list[JobSpec]) -> dict[Path, JobFailure]:
        queued = queued_jobs() or set()
        new = [spec for spec in specs if slurm_id(Workspace.of(spec.job)) not in queued]
        for start in range(0, len(new), MAX_ARRAY_SIZE):
            self._submit(new[start : start + MAX_ARRAY_SIZE])
        note(
            f"Submitted {len(new)} jobs, and {len(specs) - len(new)} were queued already. They "
            "keep running if you stop this command. `padbench status` shows them."
        )
        workspaces = {spec.job.folder: Workspace.of(spec.job) for spec in specs}
        _wait_for(list(workspaces.values()))

        failures = {}
        for folder, workspace in workspaces.items():
            if not folder.exists():
                ended = f"Slurm ended job {slurm_id(workspace)}; see {cache_folder() / 'slurm'}"
                failures[folder] = workspace.read_failure() or JobFailure(cause=ended)
        return failures

    def _check_setup(self) -> None:
        options = self._options
        if not find_spec("submitit"):
            raise UserError("--slurm needs `pip install submitit`.")
        if not shutil.which("sbatch"):
            raise UserError(
                "--slurm needs sbatch, which is not on the PATH. Run it on the cluster."
            )
        if options.gpus and self.on_cpu:
            raise UserError("--gpus would go unused with --device cpu. Drop one of the two.")
        for value in [options.partition, options.gpus, *options.sbatch, *options.sbatch.values()]:
            if value and not value.isprintable():
                raise UserError(f"{value!r} is no value for sbatch. Keep it on one line.")

    def _submit(self, specs: list[JobSpec]) -> None:
        import submitit

        sbatch: dict[str, str | bool] = {"requeue": True}
        if not self.on_cpu:
            sbatch["gres"] = f"gpu:{self._options.gpus or 1}"
        for name, value in self._options.sbatch.items():
            sbatch[name.lstrip("-").replace("-", "_")] = value or True  # no value makes it a flag
        executor = submitit.SlurmExecutor(cache_folder() / "slurm", max_num_timeout=MAX_REQUEUES)
        executor.update_parameters(
            job_name="padbench",
            partition=self._options.partition,
            time=self._minutes,
            signal_delay_s=min(WARNING_SECONDS, 60 * self._minutes // 3),
            additional_parameters=sbatch,
        )

        workspaces = [Workspace.of(spec.job) for spec in specs]
        for spec, workspace in zip(specs, workspaces, strict=True):
            workspace.write_spec(spec)
        task = _ArrayTask("cpu" if self.on_cpu else "cuda", child_environment())
        try:
            submitted = executor.map_array(
                task, [w.folder for w in workspaces], [w.result_folder for w in workspaces]
            )
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"Slurm refused the jobs: {str(error).strip()}") from error
        for workspace, slurm_job in zip(workspaces, submitted, strict=True):
            write_text(workspace.slurm_id_file, slurm_job.job_id)


class _ArrayTask:
    """Starts the worker on a compute node.

    Shortly before the time limit, submitit calls `checkpoint` and then requeues the task.
    """

    def __init__(self, device: str, environment: dict[str, str]) -> None:
        self._device, self._environment = device, environment
        self._worker: WorkerProcess | None = None

    def __call__(self, workspace_folder: Path, result_folder: Path) -> None:
        # The worker stays in this process group, where Slurm finds it however it tracks processes.
        workspace = Workspace(workspace_folder, result_folder)
        self._worker = WorkerProcess(workspace, self._device, self._environment, own_group=False)
        if failure := self._worker.follow(lambda *_: None):
            raise RuntimeError(failure.cause)

    def checkpoint(self, workspace_folder: Path, result_folder: Path) -> Any:
        from submitit.helpers import DelayedSubmission

        if self._worker:
            self._worker.stop()
            self._worker.wait()
        fresh_task = _ArrayTask(self._device, self._environment)
        return DelayedSubmission(fresh_task, workspace_folder, result_folder)


def parse_minutes(limit: str | None) -> int:
    """Parse sbatch's MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS[:MINUTES:SECONDS]."""
    text, minutes = str(limit or DEFAULT_MINUTES), 0
    if re.fullmatch(r"\d+", text):
        minutes = int(text)
    elif match := re.fullmatch(r"(\d+)-(\d+)", text):
        minutes = (24 * int(match[1]) + int(match[2])) * 60
    elif match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", text):
        minutes = (24 * int(match[1] or 0) + int(match[2])) * 60 + int(match[3])
    if not minutes:
        raise UserError(f"--time {text} is not minutes, HOURS:MINUTES:SECONDS or DAYS-HOURS.")
    return minutes


def slurm_id(workspace: Workspace) -> str | None:
    """Return the id that Slurm gave a job, or None if the job was never submitted."""
    try:
        return workspace.slurm_id_file.read_text(encoding="utf-8")
    except FileNotFoundError:
        return None


def queued_jobs() -> set[str] | None:
    """Return the ids of the user's waiting and running jobs, or None if Slurm does not answer.

    This asks `squeue`, because a cluster may have the accounting behind `sacct` turned off.
    """
    command = ["squeue", "--noheader", "--array", "--format=%i", f"--user={getpass.getuser()}"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return set(listing.stdout.split())


def _wait_for(workspaces: list[Workspace]) -> None:
    """Poll the queue, less and less often, until none of these jobs is in it."""
    pause_seconds, remaining, total = 1.0, workspaces, len(workspaces)
    with progress() as show:
        while remaining:
            show("Jobs on Slurm", total - len(remaining), total)
            time.sleep(pause_seconds)
            pause_seconds = min(30, 1.1 * pause_seconds)
            queued = queued_jobs()
            if queued is not None:
                remaining = [workspace for workspace in remaining if slurm_id(workspace) in queued]
        show("Jobs on Slurm", total, total)
