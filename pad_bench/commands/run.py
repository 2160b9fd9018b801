"""The command `padbench run`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pad_bench.api import JobsFailed, UserError
from pad_bench.audit.floor import store_floor_if_audited
from pad_bench.commands.arguments import (
    Columns,
    DetectorOptions,
    FilesOrFrames,
    Labels,
    Names,
    Paths,
    as_list,
    data_arguments,
    data_sources,
)
from pad_bench.commands.decorator import command
from pad_bench.evaluation.metric_plugins import Metric, load_metrics
from pad_bench.execution.launcher import Launcher, execute
from pad_bench.execution.local import LocalLauncher
from pad_bench.execution.slurm import SlurmLauncher
from pad_bench.metrics.threshold_rules import parse_threshold
from pad_bench.planning.plan import RunPlan, make_plans
from pad_bench.planning.request import RunRequest
from pad_bench.planning.shards import Shard
from pad_bench.planning.suites import Suite, parse_data_paths
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.stored_runs import announce_folder, leaderboards_report, run_report
from pad_bench.report.text.jobs_page import jobs_report
from pad_bench.results.store import DEFAULT_RESULTS


@command
def run(
    detector: str | None = None,
    protocol: str | Path | None = None,
    *,
    suite: str | Path | None = None,
    data: FilesOrFrames = None,
    labels: Labels = None,
    columns: Columns = None,
    name: str | None = None,
    preset: str | None = None,
    options: DetectorOptions = None,
    tune: DetectorOptions = None,
    seeds: int | Sequence[int] | None = None,
    folds: Names = (),
    equalise: bool = False,
    threshold: str | float | None = None,
    device: str = "auto",
    slurm: Mapping[str, object] | None = None,
    shard: str | None = None,
    out: str | Path = DEFAULT_RESULTS,
    dry_run: bool = False,
    plugins: Paths = (),
) -> Report:
    """Train and score a detector on each fold of a protocol, or all runs of a suite.

    Returns one row for each estimate, or with `dry_run` or `shard`, one for each job.
    `rows.attrs["folder"]` is the run's folder, or for a suite or a shard, the results folder.

    `seeds` is one seed or a list of seeds, and not their number. `slurm` may have the keys
    `partition`, `time`, `gpus` and `sbatch`. `threshold` is a rule such as `apcer=1%`, or a
    frozen model's own threshold. `tune` has a list of values for each option, of which each job
    chooses one on its dev set.
    """
    own_shard = Shard.parse(shard) if shard else None
    rule = None if threshold is None else parse_threshold(threshold, "attack")
    registry, out = Registry(as_list(plugins)), Path(out).expanduser()
    if suite:
        grid = Suite(registry, suite)
        if grid.plugin_files:
            registry = Registry([*registry.files, *grid.plugin_files])
        if rule and rule.kind == "given" and not detector:
            raise UserError("--threshold belongs to one model. Name that with --detector.")
        if labels or columns:
            raise UserError(
                "A suite reads each dataset in its own way. Give `labels` and `columns` in the "
                "suite's file, or register the data with `padbench data add`."
            )
        data_paths = parse_data_paths(data_arguments(data))
        requests = list(grid.requests(registry, data_paths, detector, protocol))
        if not requests:
            raise UserError(f"The suite {suite} has no run of that detector and protocol.")
    elif detector and protocol:
        requests = [RunRequest(detector, protocol, data_sources(registry, data, labels, columns))]
    else:
        raise UserError(
            "Give --detector and --protocol, or --suite. `padbench list` has the names."
        )
    # The caller's settings take precedence over those of a suite.
    requests = [
        replace(
            request.with_options(options or {}, tune or {}),
            name=request.name if name is None else name,
            preset=preset or request.preset,
            seeds=request.seeds if seeds is None else as_list(seeds),
            folds=as_list(folds),
            equalise=equalise or request.equalise,
            threshold=rule,
        )
        for request in requests
    ]

    metrics = load_metrics(registry)
    launcher: Launcher = LocalLauncher(device) if slurm is None else SlurmLauncher(device, slurm)
    plans = make_plans(registry, requests, launcher.device_kind, out)
    if own_shard:
        plans = own_shard.select(plans)
    if dry_run:
        return jobs_report(plans)

    try:
        execute(plans, launcher)
    except JobsFailed as failure:
        if suite and not own_shard and any(job.done for plan in plans for job in plan.jobs):
            failure.report = _suite_report(plans, registry, metrics, out)
        raise
    if own_shard:
        return announce_folder(out, jobs_report(plans))
    if suite:
        return _suite_report(plans, registry, metrics, out)
    (plan,) = plans
    store_floor_if_audited(plan.benchmark, out)
    report = run_report([job.folder for job in plan.jobs], metrics)
    return announce_folder(plan.jobs[0].folder.parent, report)


def _suite_report(
    plans: list[RunPlan], registry: Registry, metrics: dict[str, Metric], out: Path
) -> Report:
    """Rank a suite's finished jobs, together with the floor of any data that has been audited."""
    folders = [job.folder for plan in plans for job in plan.jobs if job.done]
    for benchmark in dict.fromkeys(plan.benchmark for plan in plans):
        folders += store_floor_if_audited(benchmark, out)
    return announce_folder(out, leaderboards_report(folders, registry, metrics))
