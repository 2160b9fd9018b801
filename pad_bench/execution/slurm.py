"""Runs jobs as a Slurm job array, through submitit."""

import getpass
import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pad_bench.api.errors import UserError, validation_error
from pad_bench.console import note, progress
from pad_bench.execution.job_spec import JobFailure, JobSpec
from pad_bench.execution.process import WorkerProcess, child_environment
from pad_bench.execution.sbatch import (
    UNLIMITED,
    SlurmOptions,
    outside_any_job,
    parse_minutes,
    sbatch_settings,
)
from pad_bench.execution.workspace import Workspace
from pad_bench.parallel import core_count
from pad_bench.storage import cache_folder, write_text
from pad_bench.training.hardware import compute_threads

MAX_ARRAY_SIZE = 1000
"""Slurm's default MaxArraySize allows no more."""
MAX_REQUEUES = 20
WARNING_SECONDS = 90
"""How long before its time limit a job is told to save a checkpoint."""
PASS_CPUS_TO_SRUN = (
    '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK'
)
"""In Slurm 22.05 to 23.02, `srun` does not inherit this from `sbatch`."""


class SlurmLauncher:
    """Implements `Launcher`. It submits the jobs, and waits until Slurm has ended them all."""

    def __init__(self, device: str, options: Mapping[str, object]) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise UserError("Slurm chooses each job's GPU. Use --device auto or cpu with --slurm.")
        try:
            self._options = SlurmOptions.model_validate(options)
        except ValidationError as error:
            raise validation_error("Slurm option", error) from error
        self._on_cpu = device == "cpu"
        self._check_setup()
        self._minutes = parse_minutes(self._options.time)

    def device_kind(self) -> str:
        return "cpu" if self._on_cpu else "cuda"

    def check_devices(self) -> None:
        """Do nothing, as only a compute node can check its GPU. Each worker does that first."""

    def run(self, specs: list[JobSpec]) -> dict[Path, JobFailure]:
        queued = queued_jobs() or set()
        new = [spec for spec in specs if slurm_id(Workspace.of(spec.job)) not in queued]
        for uses_gpu in (True, False):
            alike = [spec for spec in new if spec.uses_gpu == uses_gpu]
            for start in range(0, len(alike), MAX_ARRAY_SIZE):
                with outside_any_job():
                    self._submit(alike[start : start + MAX_ARRAY_SIZE], uses_gpu=uses_gpu)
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
        if options.gpus and self._on_cpu:
            raise UserError("--gpus would go unused with --device cpu. Drop one of the two.")
        if options.gpus and options.has_own_gpu_request:
            raise UserError("--gpus and your own sbatch setting both ask for GPUs. Keep one.")
        for value in [options.partition, options.gpus, *options.sbatch, *options.sbatch.values()]:
            if value and not value.isprintable():
                raise UserError(f"{value!r} is no value for sbatch. Keep it on one line.")

    def _submit(self, specs: list[JobSpec], *, uses_gpu: bool) -> None:
        import submitit

        warning_seconds = WARNING_SECONDS
        if self._minutes != UNLIMITED:
            warning_seconds = min(WARNING_SECONDS, 60 * self._minutes // 3)
        executor = submitit.SlurmExecutor(cache_folder() / "slurm", max_num_timeout=MAX_REQUEUES)
        executor.update_parameters(
            job_name="padbench",
            partition=self._options.partition,
            time=self._minutes,
            signal_delay_s=warning_seconds,
            setup=[PASS_CPUS_TO_SRUN],
            additional_parameters=sbatch_settings(self._options, uses_gpu=uses_gpu),
        )

        workspaces = [Workspace.of(spec.job) for spec in specs]
        for spec, workspace in zip(specs, workspaces, strict=True):
            workspace.write_spec(spec)
        task = _ArrayTask("cuda" if uses_gpu else "cpu", child_environment())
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
        environment = {
            "OMP_NUM_THREADS": str(compute_threads() or core_count())
        } | self._environment
        self._worker = WorkerProcess(workspace, self._device, environment, own_group=False)
        if failure := self._worker.follow(lambda *_: None):
            raise RuntimeError(failure.cause)

    def checkpoint(self, workspace_folder: Path, result_folder: Path) -> Any:
        from submitit.helpers import DelayedSubmission

        if self._worker:
            self._worker.stop()
            self._worker.wait()
        fresh_task = _ArrayTask(self._device, self._environment)
        return DelayedSubmission(fresh_task, workspace_folder, result_folder)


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
    # Without --all, or with the user's own filters, a job would seem to have ended.
    command = ["squeue", "--all", "--noheader", "--array", "--format=%i"]
    command.append(f"--user={getpass.getuser()}")
    unfiltered = {
        name: value for name, value in os.environ.items() if not name.startswith("SQUEUE")
    }
    try:
        listing = subprocess.run(
            command, capture_output=True, text=True, check=True, env=unfiltered
        )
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
