"""Starts a worker, follows it to its end, and stops it gently."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pad_bench.api import Progress
from pad_bench.execution.job_spec import Event
from pad_bench.execution.workspace import Workspace
from pad_bench.registry.loading import shared_paths


def child_environment() -> dict[str, str]:
    """A child process must find the very plugins that this one found."""
    return {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, shared_paths()))}


class WorkerProcess:
    def __init__(
        self,
        workspace: Workspace,
        result: Path,
        device: str,
        environment: Mapping[str, str],
        *,
        own_group: bool,
    ) -> None:
        """In a process group of its own, it gets a terminal's Ctrl-C only by way of `stop`."""
        self._workspace, self._result, self._stopped = workspace, result, False
        command = [sys.executable, "-P", "-m", "pad_bench.execution.worker"]
        workspace.folder.mkdir(parents=True, exist_ok=True)
        with workspace.log.open("a") as log:
            self._process = subprocess.Popen(
                [*command, workspace.folder, result.absolute(), device],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **environment},
                process_group=0 if own_group else None,
            )

    def follow(self, show: Progress) -> Event | None:
        """Returns why it failed, if it did."""
        event = Event()
        with self._process as process:
            for line in process.stdout or ():
                if not line.endswith(b"\n"):  # it was killed in mid-line
                    break
                event = Event.model_validate_json(line)
                if event.progress:
                    show(*event.progress)
        with suppress(OSError, AttributeError):  # the processes that a plugin has left behind
            os.killpg(process.pid, signal.SIGKILL)
        if self._result.exists():
            return None
        if not event.cause:
            event = Event(failure=_ending(process.returncode))
            if not self._stopped and process.returncode != -signal.SIGTERM:
                self._workspace.set_outcome(event)
        return event

    def stop(self, *, at_once: bool = False) -> None:
        """A training saves its checkpoint first, unless it is stopped `at_once`."""
        self._stopped = True
        self._process.kill() if at_once else self._process.terminate()

    def wait(self) -> None:
        self._process.wait()


def _ending(code: int) -> str:
    if code == -9:
        return "its process was killed, perhaps for lack of memory"
    return f"its process ended with {f'code {code}' if code >= 0 else signal.Signals(-code).name}"
