"""Runs jobs on this machine, with one worker at a time on each device."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import ShowProgress, note, progress
from pad_bench.execution.devices import LocalDevices
from pad_bench.execution.job_spec import JobFailure, JobSpec
from pad_bench.execution.process import WorkerProcess, child_environment
from pad_bench.execution.workspace import Workspace
from pad_bench.parallel import core_count
from pad_bench.training.hardware import compute_threads

SECONDS_BETWEEN_CHECKS_FOR_CTRL_C = 0.2


class LocalLauncher:
    """Implements `Launcher` for the devices that `--device` names."""

    def __init__(self, device: str) -> None:
        self._devices = LocalDevices(device)

    def device_kind(self) -> str:
        return self._devices.kind

    def check_devices(self) -> None:
        self._devices.for_workers(needs_gpu=True)

    def run(self, specs: list[JobSpec]) -> dict[Path, JobFailure]:
        devices = self._devices.for_workers(needs_gpu=any(spec.uses_gpu for spec in specs))
        environment, workers = child_environment(), min(len(devices), len(specs))
        if "OMP_NUM_THREADS" not in os.environ and (workers > 1 or compute_threads()):
            environment["OMP_NUM_THREADS"] = str(max(1, core_count() // workers))
        if "mps" in devices:  # an operation that MPS lacks then runs on the CPU
            environment["PYTORCH_ENABLE_MPS_FALLBACK"] = "1"
        with progress() as show, _termination_as_ctrl_c(), ThreadPoolExecutor(workers) as pool:
            queue = _JobQueue(specs, environment, show)
            try:
                running = {pool.submit(queue.work_off, device) for device in devices[:workers]}
                while running:
                    # On Windows, Ctrl-C cannot interrupt a wait, so this one is short.
                    ended, running = wait(running, SECONDS_BETWEEN_CHECKS_FOR_CTRL_C)
                    for thread in ended:
                        thread.result()
            except BaseException:
                queue.stop()
                raise
        return queue.failures


class _JobQueue:
    """The waiting jobs. One thread for each device takes jobs from it until it is empty."""

    def __init__(
        self, specs: list[JobSpec], environment: dict[str, str], show: ShowProgress
    ) -> None:
        self.failures: dict[Path, JobFailure] = {}
        self._waiting, self._total = list(specs), len(specs)
        self._environment, self._show = environment, show
        self._workers: list[WorkerProcess] = []
        self._user_errors: set[tuple[str, str]] = set()
        """The run's key and the message of each `UserError` that a job has ended with."""
        self._lock = threading.Lock()

    def work_off(self, device: str) -> None:
        """Run one job after another on this device."""
        while True:
            with self._lock:
                if not self._waiting:
                    return
                spec = self._take_next()
                prefix = f"[{self._total - len(self._waiting)}/{self._total}] {spec.title}: "
                if Workspace.of(spec.job).is_running:
                    note(f"{prefix}waiting for another command that is running it.")
                worker = self._start(spec, device if spec.uses_gpu else "cpu")
            if worker:
                self._follow(spec, worker, prefix)

    def stop(self) -> None:
        """Start no more jobs, and let the running ones save a checkpoint and end."""
        with self._lock:
            self._waiting, workers = [], list(self._workers)
        note("Stopping. Trainings save a checkpoint; run the same command again to resume.")
        for worker in workers:
            worker.stop()
        try:
            for worker in workers:
                worker.wait()
        finally:  # a second Ctrl-C does not wait
            for worker in workers:
                worker.kill()

    def _take_next(self) -> JobSpec:
        """Take the next job. Those that another command is running are left until last."""
        for index, spec in enumerate(self._waiting):
            if not Workspace.of(spec.job).is_running:
                return self._waiting.pop(index)
        return self._waiting.pop(0)

    def _start(self, spec: JobSpec, device: str) -> WorkerProcess | None:
        """Start a job's worker. Returns None if the job is finished already, or has failed."""
        folder = spec.job.folder
        if spec.job.done or folder in self.failures:
            return None
        workspace = Workspace.of(spec.job)
        try:
            workspace.write_spec(spec)
            worker = WorkerProcess(workspace, device, self._environment, own_group=True)
        except UserError as error:
            self.failures[folder] = JobFailure(cause=str(error), is_user_error=True)
            return None
        except OSError as error:
            self.failures[folder] = JobFailure(cause=f"it could not start: {error}")
            return None
        self._workers.append(worker)
        return worker

    def _follow(self, spec: JobSpec, worker: WorkerProcess, prefix: str) -> None:
        def show(what: str, done: int, total: int, detail: str) -> None:
            self._show(prefix + what, done, total, detail)

        failure = worker.follow(show)
        with self._lock:
            self._workers.remove(worker)
            if failure:
                self.failures[spec.job.folder] = failure
            if failure and failure.is_user_error:
                self._skip_run_if_repeated(spec.job.recipe.run_key, failure)

    def _skip_run_if_repeated(self, run_key: str, failure: JobFailure) -> None:
        """A `UserError` that comes twice is the whole run's, so its other jobs need not start."""
        if (run_key, failure.cause) in self._user_errors:
            for waiting in self._waiting:
                if waiting.job.recipe.run_key == run_key:
                    self.failures[waiting.job.folder] = failure
        self._user_errors.add((run_key, failure.cause))


@contextmanager
def _termination_as_ctrl_c() -> Iterator[None]:
    """Treat SIGTERM like Ctrl-C, and SIGHUP too: workers would not notice a closed terminal."""
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP
            if number and signal.getsignal(number) == signal.SIG_DFL:
                previous[number] = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
