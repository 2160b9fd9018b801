"""Starts a worker's process, follows it to its end, and stops it."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress

from pad_bench.execution.job_spec import JobFailure, WorkerEvent
from pad_bench.execution.workspace import Workspace
from pad_bench.registry.plugin_files import shared_search_path

KILLED = -9
"""The return code of a process that SIGKILL has ended."""
NEW_WINDOWS_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
"""Windows ignores `process_group`, and has this flag instead."""


def child_environment() -> dict[str, str]:
    """Return the variables that make a child process find the same plugins as this one."""
    return {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, shared_search_path()))}


class WorkerProcess:
    """A running `execution/worker.py`."""

    def __init__(
        self, workspace: Workspace, device: str, environment: Mapping[str, str], *, own_group: bool
    ) -> None:
        """With `own_group`, the terminal's Ctrl-C does not reach the worker; only `stop` does."""
        self._workspace, self._was_stopped = workspace, False
        command = [sys.executable, "-P", "-m", "pad_bench.execution.worker"]
        workspace.folder.mkdir(parents=True, exist_ok=True)
        with workspace.log.open("a") as log:
            self._process = subprocess.Popen(
                [*command, workspace.folder, workspace.result_folder, device],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **environment},
                process_group=0 if own_group else None,
                creationflags=NEW_WINDOWS_GROUP if own_group else 0,
            )

    def follow(self, show: Callable[[str, int, int, str], None]) -> JobFailure | None:
        """Pass on the worker's progress until it ends. Returns its failure, if it has failed."""
        failure = None
        with self._process as process:
            for line in process.stdout or ():
                if not line.endswith(b"\n"):  # it was killed while writing the line
                    break
                event = WorkerEvent.model_validate_json(line)
                failure = event.failure
                if event.progress:
                    show(*event.progress)
        # End any processes that the plugin has left behind. Windows has no `killpg`.
        with suppress(OSError, AttributeError):
            os.killpg(process.pid, signal.SIGKILL)
        if self._workspace.result_folder.exists():
            return None
        if failure is None:
            failure = JobFailure(cause=_describe_ending(process.returncode))
            if not self._was_stopped and process.returncode != -signal.SIGTERM:
                self._workspace.write_failure(failure)
        return failure

    def stop(self) -> None:
        """Ask the worker to end. A training saves a checkpoint first."""
        self._was_stopped = True
        if sys.platform == "win32":  # where `terminate` would kill the process
            with suppress(OSError):  # it has ended, or there is no console
                self._process.send_signal(signal.CTRL_BREAK_EVENT)
                return
        self._process.terminate()

    def kill(self) -> None:
        self._was_stopped = True
        self._process.kill()

    def wait(self) -> None:
        self._process.wait()


def _describe_ending(return_code: int) -> str:
    if return_code == KILLED:
        return "its process was killed, perhaps for lack of memory"
    if return_code < 0:
        return f"its process ended with {signal.Signals(-return_code).name}"
    return f"its process ended with code {return_code}"
