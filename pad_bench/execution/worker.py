"""Runs one job: `python -m pad_bench.execution.worker WORKSPACE RESULT DEVICE`.

Events go to stdout, and all else that is printed to stderr. The worker stores its own result,
so it can outlive the launcher.
"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.execution.job_spec import Event, JobSpec
from pad_bench.execution.run_job import run_job
from pad_bench.execution.workspace import Workspace
from pad_bench.registry.loading import PLUGIN_ERRORS, describe_error


def main(folder: str, result: str, device: str) -> None:
    events = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if os.name == "posix":
        # A plugin's own processes must not hold the pipe open, or the launcher would wait for them.
        os.register_at_fork(after_in_child=lambda: os.dup2(sys.stderr.fileno(), events))
        # Slurm's warning of a time limit is for the parent.
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    workspace = Workspace(Path(folder))

    def send(event: Event) -> None:
        with suppress(BrokenPipeError):
            os.write(events, event.model_dump_json().encode() + b"\n")

    def progress(what: str, done: int, total: int) -> None:
        send(Event(progress=(what, done, total)))

    with workspace.lock:
        try:
            if not Path(result).exists():
                order = JobSpec.model_validate_json(workspace.order.read_bytes())
                run_job(order, workspace, device, progress)
        except PLUGIN_ERRORS as error:
            is_mistake = isinstance(error, UserError)
            event = (
                Event(mistake=str(error)) if is_mistake else Event(failure=describe_error(error))
            )
            workspace.set_outcome(event)
            send(event)
            raise
        workspace.remove()


if __name__ == "__main__":
    main(*sys.argv[1:])
