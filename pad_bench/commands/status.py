"""The command `padbench status`."""

from pathlib import Path

from pad_bench.commands.decorator import command
from pad_bench.execution.job_status import job_statuses
from pad_bench.report.formats import Report
from pad_bench.report.text.status_page import status_report
from pad_bench.results.store import DEFAULT_RESULTS


@command
def status(results: str | Path = DEFAULT_RESULTS, *, clear: bool = False) -> Report:
    """Show the state of the jobs of a results folder. Returns one row for each job.

    `clear` deletes the logs and checkpoints of the jobs that have failed or stopped.
    """
    return status_report(job_statuses(Path(results).expanduser(), clear=clear))
