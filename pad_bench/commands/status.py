"""`padbench status`"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from pad_bench.api import UserError
from pad_bench.commands import rows_of
from pad_bench.console import wrap
from pad_bench.execution.slurm import queued_jobs, slurm_id
from pad_bench.execution.workspace import Workspace
from pad_bench.report.formats import Page, Report, Table
from pad_bench.results.record import Recipe
from pad_bench.results.store import DamagedResult, StoredJob, check_result, job_folders, read_record

STATES = ("finished", "running", "waiting", "stopped", "failed", "damaged")


def report(results: str | Path = "results", *, clear: bool = False) -> Report:
    """How the jobs of a results folder stand: one row per job.

    `clear` deletes the logs and checkpoints of those that have failed or stopped.
    """
    folder = Path(results).expanduser()
    rows = [_stored(place) for place in job_folders(folder)]
    unfinished = [pair for pair in Workspace.below(folder) if not pair[1].result.exists()]
    queued = queued_jobs() if any(slurm_id(workspace) for workspace, _ in unfinished) else None
    for workspace, ticket in unfinished:
        log = str(workspace.log) if workspace.log.exists() else None
        row = _about(ticket.recipe, ticket.result) | _state(workspace, queued or set())
        if clear and row["status"] in ("failed", "stopped"):
            workspace.remove()
        else:
            rows.append(row | {"log": log})
    if not (rows or unfinished):
        raise UserError(f"{folder} has no jobs. Give the --out of `padbench run`.")

    runs: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        runs[row["run"]][row["status"]] += 1
    lines = [
        [wrap(run, 52), ", ".join(f"{counts[s]} {s}" for s in STATES if counts[s])]
        for run, counts in sorted(runs.items())
    ]
    page: Page = [Table(["run", "jobs"], [lines], text_columns=2)]
    for row in (row for row in rows if row["status"] not in ("finished", "waiting")):
        cause = f": {row['cause'].rstrip('.')}" if row.get("cause") else ""
        where = f"Log: {row['log']}" if row.get("log") else f"Folder: {row['result']}"
        page.append(f"{row['status'].upper()} {row['run']}, {row['job']}{cause}.\n{where}")
    columns = [
        "detector",
        "protocol",
        "dataset",
        "fold",
        "seed",
        "status",
        "cause",
        "log",
        "result",
    ]
    return Report(pd.DataFrame(rows).reindex(columns=columns), page)


def _about(recipe: Recipe, result: Path) -> dict[str, Any]:
    protocol, label = recipe.protocol.name, recipe.label
    return {
        **{name: getattr(recipe, name) for name in ("detector", "dataset", "fold", "seed")},
        "protocol": protocol,
        "run": f"{protocol} on {recipe.dataset}: {label} ({recipe.run_key[:6]})",
        "job": f"{recipe.fold}, seed {recipe.seed}",
        "result": str(result),
    }


def _stored(place: Path) -> dict[str, Any]:
    row = {"run": place.parent.name, "job": place.name, "result": str(place)}
    try:
        result = StoredJob(place, read_record(place))
        row = _about(result.record.recipe, place)
        check_result(result)
    except DamagedResult as error:
        return row | {"status": "damaged", "cause": str(error)}
    return row | {"status": "finished"}


def _state(workspace: Workspace, queued: set[str]) -> dict[str, Any]:
    if workspace.running:
        return {"status": "running"}
    if outcome := workspace.outcome:
        return {"status": "failed", "cause": outcome.cause}
    if slurm_id(workspace) in queued or not workspace.order.exists():
        return {"status": "waiting"}
    return {"status": "stopped", "cause": "the same command goes on with it"}


status = rows_of(report)
