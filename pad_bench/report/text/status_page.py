"""Lays out the state of a results folder's jobs, for `padbench status`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import get_args

import pandas as pd

from pad_bench.console import wrap
from pad_bench.execution.job_status import JobStatus, State
from pad_bench.report.formats import Report
from pad_bench.report.page import Page, Table, hint

COLUMNS = ["detector", "protocol", "dataset", "fold", "seed", "status", "cause", "log", "result"]


def status_report(statuses: Sequence[JobStatus]) -> Report:
    """Count the jobs of each run, and list those that need attention."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for status in statuses:
        counts[_run_title(status)][status.state] += 1
    lines = []
    for run, count in sorted(counts.items()):
        jobs = ", ".join(f"{count[state]} {state}" for state in get_args(State) if count[state])
        lines.append([wrap(run, 52), jobs])
    page: Page = [Table(["run", "jobs"], [lines], text_columns=2, caption="Jobs of each run")]
    page += [
        hint(_details(status)) for status in statuses if status.state not in ("finished", "waiting")
    ]
    return Report(pd.DataFrame(map(_row, statuses), columns=COLUMNS), page)


def _run_title(status: JobStatus) -> str:
    recipe = status.recipe
    if recipe is None:
        return status.result_folder.parent.name
    return f"{recipe.protocol.name} on {recipe.dataset}: {recipe.label} ({recipe.run_key[:6]})"


def _details(status: JobStatus) -> str:
    recipe = status.recipe
    job = f"{recipe.fold}, seed {recipe.seed}" if recipe else status.result_folder.name
    cause = f": {status.cause.rstrip('.')}" if status.cause else ""
    location = f"Log: {status.log}" if status.log else f"Folder: {status.result_folder}"
    return f"{status.state.upper()} {_run_title(status)}, {job}{cause}.\n{location}"


def _row(status: JobStatus) -> dict[str, object]:
    row: dict[str, object] = {
        "status": status.state,
        "cause": status.cause,
        "log": str(status.log) if status.log else None,
        "result": str(status.result_folder),
    }
    if recipe := status.recipe:
        row["detector"], row["protocol"] = recipe.detector, recipe.protocol.name
        row["dataset"], row["fold"], row["seed"] = recipe.dataset, recipe.fold, recipe.seed
    return row
