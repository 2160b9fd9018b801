"""Runs tasks on this machine: one worker at a time on each device."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from pad_bench.api import Progress, UserError
from pad_bench.console import note, progress
from pad_bench.execution.job_spec import Event
from pad_bench.execution.launcher import Task
from pad_bench.execution.process import WorkerProcess, child_environment


def run_locally(devices: Sequence[str], tasks: list[Task]) -> None:
    environment = child_environment()
    if len(devices) > 1 and "OMP_NUM_THREADS" not in os.environ:
        environment["OMP_NUM_THREADS"] = str(max(1, (os.cpu_count() or 1) // len(devices)))
    with progress() as show, _terminating_as_ctrl_c(), ThreadPoolExecutor(len(devices)) as pool:
        queue = _Queue(tasks, environment, show)
        try:
            for served in [pool.submit(queue.serve, device) for device in devices]:
                served.result()
        except BaseException:
            queue.stop()
            raise


class _Queue:
    def __init__(self, tasks: list[Task], environment: dict[str, str], show: Progress) -> None:
        self._waiting, self._total = list(tasks), len(tasks)
        self._environment, self._show = environment, show
        self._workers: list[WorkerProcess] = []
        self._mistakes: set[tuple[int, str]] = set()
        self._lock = threading.Lock()

    def serve(self, device: str) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    return
                # What another command is running comes last, and may be done by then.
                task = next((t for t in self._waiting if not t.workspace.running), self._waiting[0])
                self._waiting = [other for other in self._waiting if other is not task]
                prefix = f"[{self._total - len(self._waiting)}/{self._total}] {task.name}: "
                if task.workspace.running:
                    note(f"{prefix}waiting for another command that is running it.")
                worker = self._start(task, device)
            if worker:
                self._follow(task, worker, prefix)

    def _start(self, task: Task, device: str) -> WorkerProcess | None:
        if task.job.done or task.failure:
            return None
        try:
            task.place_order()
            worker = WorkerProcess(
                task.workspace, task.job.folder, device, self._environment, own_group=True
            )
        except UserError as error:
            task.failure = Event(mistake=str(error))
            return None
        except OSError as error:
            task.failure = Event(failure=f"it could not start: {error}")
            return None
        self._workers.append(worker)
        return worker

    def _follow(self, task: Task, worker: WorkerProcess, prefix: str) -> None:
        task.failure = worker.follow(lambda what, *counts: self._show(prefix + what, *counts))
        with self._lock:
            self._workers.remove(worker)
            if task.failure and task.failure.mistake:
                # A mistake that comes twice is the run's own, and its other jobs would repeat it.
                mistake = id(task.plan), task.failure.mistake
                for other in self._waiting if mistake in self._mistakes else ():
                    other.failure = task.failure if other.plan is task.plan else other.failure
                self._mistakes.add(mistake)

    def stop(self) -> None:
        with self._lock:
            self._waiting, workers = [], list(self._workers)
        note("Stopping. Trainings save a checkpoint, and the same command goes on from there.")
        for worker in workers:
            worker.stop()
        try:
            for worker in workers:
                worker.wait()
        finally:  # a second Ctrl-C does not wait
            for worker in workers:
                worker.stop(at_once=True)


@contextmanager
def _terminating_as_ctrl_c() -> Iterator[None]:
    """Also when the terminal closes, which the workers would not notice."""
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name, signal.SIGTERM) for name in ("SIGTERM", "SIGHUP")]
    before = {
        number: signal.signal(number, signal.default_int_handler)
        for number in set(numbers)
        if in_main and signal.getsignal(number) == signal.SIG_DFL
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
