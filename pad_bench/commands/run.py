"""`padbench run`"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pad_bench.api import JobsFailed, UserError
from pad_bench.audit.floor import store_known_floor
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.commands.leaderboard import boards_report
from pad_bench.console import note
from pad_bench.evaluation.estimation import Bootstrap, estimate_table
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.metric_plugins import Metric, load_metrics
from pad_bench.execution.launcher import Launcher, execute
from pad_bench.execution.local import run_locally
from pad_bench.execution.slurm import Slurm
from pad_bench.planning.benchmark import Job
from pad_bench.planning.plan import Plan, RunRequest, make_plans
from pad_bench.planning.suites import find_suite, wishes_of
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.text.jobs_page import dry_run_report
from pad_bench.report.text.notes import warnings
from pad_bench.report.text.run_page import run_page
from pad_bench.results.data_versions import mark_as_current
from pad_bench.results.runs import complete_seeds, with_audit_leaks
from pad_bench.results.store import DamagedResult, StoredJob, read_record, read_result
from pad_bench.training import pick_devices


@runs_plugins
def report(
    detector: str | None = None,
    protocol: str | Path | None = None,
    *,
    suite: str | Path | None = None,
    data: str | Path | Sequence[str | Path] | None = None,
    preset: str | None = None,
    options: Mapping[str, object] | None = None,
    seeds: Sequence[int] | None = None,
    folds: Sequence[str] = (),
    equalise: bool = False,
    device: str = "auto",
    slurm: Mapping[str, Any] | None = None,
    shard: str | None = None,
    out: str | Path = "results",
    dry_run: bool = False,
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Train and score: one row per figure, or with `dry_run` or `shard` one per job.

    `slurm` may have the keys `partition`, `time`, `gpus` and `sbatch`.
    """
    sources, part = [] if data is None else as_list(data), _read_shard(shard)
    given = {"preset": preset, "seeds": seeds, "folds": as_list(folds), "equalise": equalise}
    changes: dict[str, Any] = {k: v for k, v in given.items() if v or (k, v) == ("seeds", [])}
    if suite:
        registry, wishes = _from_suite(suite, detector, protocol, sources, as_list(plugins))
    elif detector and protocol:
        registry, wishes = Registry(as_list(plugins)), [RunRequest(detector, protocol, sources)]
    else:
        raise UserError(
            "Give --detector and --protocol, or --suite. `padbench list` has the names."
        )
    wishes = [replace(w, **changes, options={**w.options, **(options or {})}) for w in wishes]
    metrics, (on_cpu, launch) = load_metrics(registry), _launcher(device, slurm)
    out = Path(out).expanduser()
    plans = _shard(make_plans(registry, wishes, on_cpu, out), *part)
    if dry_run:
        return dry_run_report(plans)
    try:
        execute(plans, launch)
    except JobsFailed as failure:
        if suite and not shard and any(job.done for plan in plans for job in plan.jobs):
            failure.report = _boards(plans, registry, out)
        raise
    if shard:
        return dry_run_report(plans)
    if suite:
        return _boards(plans, registry, out)
    store_known_floor(plans[0].benchmark, out)
    return figures_report(plans[0].jobs, metrics)


def _boards(plans: list[Plan], registry: Registry, out: Path) -> Report:
    benchmarks = dict.fromkeys(plan.benchmark for plan in plans)
    floors = [folder for benchmark in benchmarks for folder in store_known_floor(benchmark, out)]
    for job in {p.benchmark: job for p in plans for job in p.jobs if job.done}.values():
        with suppress(DamagedResult):  # the board names it
            mark_as_current(StoredJob(job.folder, read_record(job.folder)))
    note(f"Scores and records are in {out}")
    return boards_report([j.folder for p in plans for j in p.jobs if j.done] + floors, registry)


def _from_suite(
    name: str | Path,
    detector: str | None,
    protocol: str | Path | None,
    sources: list[Any],
    plugins: list[Any],
) -> tuple[Registry, list[RunRequest]]:
    """A detector or a protocol picks among its runs."""
    suite, file = find_suite(name)
    registry = Registry([*plugins, *(file.parent / Path(p).expanduser() for p in suite.plugins)])
    pairs = [str(source).partition("=") for source in sources]
    if not all(path for _, _, path in pairs):
        raise UserError("A suite names its data. Say where one lies with --data NAME=PATH.")
    wishes = [
        wish
        for wish in wishes_of(suite, file, registry, {name: path for name, _, path in pairs})
        if detector in (None, wish.detector)
        and (not protocol or Path(protocol).name == Path(wish.protocol).name)
    ]
    if not wishes:
        raise UserError(f"The suite {name} has no run of that detector and protocol.")
    return registry, wishes


def _launcher(device: str, slurm: Mapping[str, Any] | None) -> tuple[bool, Launcher]:
    """Whether jobs run on a CPU, and what runs them."""
    if slurm is not None:
        if device not in ("auto", "cpu", "cuda"):
            raise UserError("Slurm chooses each job's GPU. Use --device auto or cpu with --slurm.")
        return device == "cpu", Slurm("cpu" if device == "cpu" else "cuda", **slurm)
    devices = pick_devices(device)
    return devices[0] == "cpu", partial(run_locally, devices)


def _read_shard(shard: str | None) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", (shard or "1/1").replace(" ", ""))
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise UserError(f"--shard {shard} is not I/N with I from 1 to N, as in 1/4.")
    return int(match[1]), int(match[2])


def _shard(plans: list[Plan], index: int, count: int) -> list[Plan]:
    """Every Nth job, finished or not, so that shards agree whenever and wherever they start."""
    mine = {job.recipe.key for job in [j for p in plans for j in p.jobs][index - 1 :: count]}
    parts = [replace(p, jobs=[job for job in p.jobs if job.recipe.key in mine]) for p in plans]
    return [plan for plan in parts if plan.jobs]


def figures_report(jobs: Sequence[Job], metrics: dict[str, Metric]) -> Report:
    note(f"Scores and records are in {jobs[0].folder.parent}")
    folds = list(dict.fromkeys(job.fold.name for job in jobs))
    results = complete_seeds([read_result(job.folder) for job in jobs], folds)
    mark_as_current(results[0])
    system = load_run_scores(with_audit_leaks(results), EvaluationOptions())
    table = estimate_table(system, metrics, (), Bootstrap())
    for warning in warnings(system, table):
        note(warning)
    return Report(table.frame(), run_page(system, table))


run = rows_of(report)
