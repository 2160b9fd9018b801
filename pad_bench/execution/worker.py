"""Runs one job: `python -m pad_bench.execution.worker WORKSPACE RESULT DEVICE`.

Events go to stdout, and all else that is printed to stderr. The worker stores its own result,
so it can outlive the launcher.
"""

import os
import signal
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import note, progress
from pad_bench.execution.job_logs import keep_log
from pad_bench.execution.job_spec import JobFailure, WorkerEvent
from pad_bench.execution.run_job import run_job
from pad_bench.execution.workspace import Workspace
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error


def main(workspace_folder: str, result_folder: str, device: str) -> None:
    # Keep the real stdout for events, and send whatever else is printed to the log.
    events = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if os.name == "posix":
        # A plugin's own processes must not hold the pipe open, or the launcher would wait for them.
        os.register_at_fork(after_in_child=lambda: os.dup2(sys.stderr.fileno(), events))
        # Slurm's warning of a time limit is for the parent.
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    workspace = Workspace(Path(workspace_folder), Path(result_folder))

    def send(event: WorkerEvent) -> None:
        with suppress(BrokenPipeError):
            os.write(events, event.model_dump_json().encode() + b"\n")

    with workspace.lock, progress() as show_in_log:

        def show(what: str, done: int, total: int, detail: str = "") -> None:
            send(WorkerEvent(progress=(what, done, total, detail)))
            show_in_log(what, done, total, detail)

        try:
            if not workspace.result_folder.exists():  # another command may have run it meanwhile
                spec = workspace.read_spec()
                note(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC: starting on {device}.")
                run_job(spec, workspace, device, show)
                sys.stdout.flush()
                keep_log(workspace.log, spec.job.folder)
        except PLUGIN_ERRORS as error:
            if isinstance(error, UserError):
                failure = JobFailure(cause=str(error), is_user_error=True)
            else:
                failure = JobFailure(cause=describe_error(error))
            workspace.write_failure(failure)
            send(WorkerEvent(failure=failure))
            raise
        workspace.remove()


if __name__ == "__main__":
    main(*sys.argv[1:])
