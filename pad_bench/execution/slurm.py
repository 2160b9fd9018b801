"""Runs tasks as a Slurm job array, through submitit."""

import getpass
import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pad_bench.api import UserError
from pad_bench.console import note, progress
from pad_bench.execution.job_spec import Event
from pad_bench.execution.launcher import Task
from pad_bench.execution.process import WorkerProcess, child_environment
from pad_bench.execution.workspace import Workspace
from pad_bench.storage import cache_folder, write_text

MAX_ARRAY_SIZE = 1000
"""Slurm's default MaxArraySize allows no more."""
MAX_REQUEUES = 20
SECONDS_OF_WARNING = 90


@dataclass(frozen=True)
class Slurm:
    device: str
    partition: str | None = None
    time: str | None = None
    gpus: str | None = None
    sbatch: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not find_spec("submitit"):
            raise UserError("--slurm needs `pip install submitit`.")
        if not shutil.which("sbatch"):
            raise UserError(
                "--slurm needs sbatch, which is not on the PATH. Run it on the cluster."
            )
        if self.gpus and self.device == "cpu":
            raise UserError("--gpus would go unused with --device cpu. Drop one of the two.")
        for value in filter(None, [self.partition, self.gpus, *self.sbatch, *self.sbatch.values()]):
            if not value.isprintable():
                raise UserError(f"{value!r} is no value for sbatch. Keep it on one line.")
        minutes(self.time)

    def __call__(self, tasks: list[Task]) -> None:
        queued = queued_jobs() or set()
        fresh = [task for task in tasks if slurm_id(task.workspace) not in queued]
        for start in range(0, len(fresh), MAX_ARRAY_SIZE):
            self._submit(fresh[start : start + MAX_ARRAY_SIZE])
        note(
            f"Submitted {len(fresh)} jobs, and {len(tasks) - len(fresh)} were queued already. They "
            "go on if you stop this command. `padbench status` shows them."
        )
        _wait(tasks)

    def _submit(self, tasks: list[Task]) -> None:
        import submitit

        executor = submitit.SlurmExecutor(cache_folder() / "slurm", max_num_timeout=MAX_REQUEUES)
        gpus = {} if self.device == "cpu" else {"gres": f"gpu:{self.gpus or 1}"}
        given = {name.lstrip("-").replace("-", "_"): value for name, value in self.sbatch.items()}
        executor.update_parameters(
            job_name="padbench",
            partition=self.partition,
            time=minutes(self.time),
            signal_delay_s=min(SECONDS_OF_WARNING, 20 * minutes(self.time)),
            additional_parameters={
                "requeue": True,
                **gpus,
                **{k: v or True for k, v in given.items()},
            },
        )
        for task in tasks:
            task.place_order()
        places = [(task.workspace.folder, task.job.folder.absolute()) for task in tasks]
        try:
            jobs = executor.map_array(_ArrayTask(self.device, child_environment()), places)
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"Slurm refused the jobs: {str(error).strip()}") from error
        for task, job in zip(tasks, jobs, strict=True):
            write_text(task.workspace.slurm_id, job.job_id)


class _ArrayTask:
    """Runs on a node. submitit calls `checkpoint` ahead of a time limit, and then requeues it."""

    def __init__(self, device: str, environment: dict[str, str]) -> None:
        self._settings = device, environment
        self._worker: WorkerProcess | None = None

    def __call__(self, place: tuple[Path, Path]) -> None:
        # In the same group, where Slurm finds it however it tracks processes.
        self._worker = WorkerProcess(
            Workspace(place[0]), place[1], *self._settings, own_group=False
        )
        if failure := self._worker.follow(lambda *_: None):
            raise RuntimeError(failure.cause)

    def checkpoint(self, place: tuple[Path, Path]) -> Any:
        from submitit.helpers import DelayedSubmission

        if self._worker:
            self._worker.stop()
            self._worker.wait()
        return DelayedSubmission(_ArrayTask(*self._settings), place)


def minutes(limit: str | None) -> int:
    """From sbatch's MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS[:MINUTES:SECONDS]."""
    text = str(limit or 240)
    match = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):(\d+)|(\d+)-(\d+)|(\d+)", text)
    numbers = [int(group or 0) for group in match.groups()] if match else []
    total = sum(n * m for n, m in zip(numbers, [1440, 60, 1, 0, 1440, 60, 1], strict=False))
    if not total:
        raise UserError(f"--time {text} is not minutes, HOURS:MINUTES:SECONDS or DAYS-HOURS.")
    return total


def slurm_id(workspace: Workspace) -> str | None:
    try:
        return workspace.slurm_id.read_text(encoding="utf-8")
    except FileNotFoundError:
        return None


def queued_jobs() -> set[str] | None:
    """The user's waiting and running jobs, or None if Slurm does not answer. sacct may be off."""
    command = ["squeue", "--noheader", "--array", "--format=%i", f"--user={getpass.getuser()}"]
    try:
        return set(
            subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
        )
    except (OSError, subprocess.CalledProcessError):
        return None


def _wait(tasks: list[Task]) -> None:
    pause, left = 1.0, tasks
    with progress() as show:
        while left:
            show("Jobs on Slurm", len(tasks) - len(left), len(tasks))
            time.sleep(pause)
            pause, queued = min(30, 1.1 * pause), queued_jobs()
            if queued is not None:
                left = [task for task in left if slurm_id(task.workspace) in queued]
        show("Jobs on Slurm", len(tasks), len(tasks))
    for task in tasks:
        ended = f"Slurm ended job {slurm_id(task.workspace)}; see {cache_folder() / 'slurm'}"
        task.failure = task.workspace.outcome or Event(failure=ended)
