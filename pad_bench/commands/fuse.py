"""The command `padbench fuse`."""

from collections.abc import Sequence
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.commands.arguments import Paths, as_list
from pad_bench.commands.decorator import command
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.execution.fused_scores import store_fusion
from pad_bench.planning.fusion import check_part_count, plan_fusion
from pad_bench.planning.naming import check_name
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.stored_runs import announce_folder, run_report
from pad_bench.results.lookup import find_run, try_find_run
from pad_bench.results.runs import StoredRun, read_run
from pad_bench.results.store import DEFAULT_RESULTS, RECORD, results_folder_of


@command
def fuse(
    runs: str | Path | Sequence[str | Path],
    *,
    name: str,
    out: str | Path | None = None,
    plugins: Paths = (),
) -> Report:
    """Combine the stored scores of a list of runs, calibrated on dev, into the run `name`.

    Returns one row for each estimate. `rows.attrs["folder"]` is the run's folder. It is in `out`,
    which by default is the results folder that holds the parts.
    """
    registry = Registry(as_list(plugins))
    check_part_count(len(as_list(runs)))
    check_name(name, registry)
    results = None if out is None else Path(out).expanduser()
    parts = [StoredRun(read_run(_find_part(run, results))) for run in as_list(runs)]
    jobs = plan_fusion(parts, name, results or _folder_of_all(parts))
    store_fusion(jobs, name)
    report = run_report([job.folder for job in jobs], load_metrics(registry))
    return announce_folder(jobs[0].folder.parent, report)


def _find_part(run: str | Path, results: Path | None) -> Path:
    """Find a run as every command does, but look for a plain name in `--out` first."""
    is_plain_name = len(Path(run).parts) == 1
    in_results = try_find_run(results / run) if results and is_plain_name else None
    folder = in_results or find_run(run)
    # A single job would let a seed be picked by its test figures.
    if (folder / RECORD).exists() and len(list(folder.parent.glob("*-seed*/"))) > 1:
        raise UserError(f"{folder} is a single job. Give its whole run: {folder.parent}")
    return folder


def _folder_of_all(parts: Sequence[StoredRun]) -> Path:
    """Return the results folder that holds all parts, or else the default one."""
    first, *others = [results_folder_of(part.jobs[0]) for part in parts]
    if first and all(other and other.samefile(first) for other in others):
        return first
    return Path(DEFAULT_RESULTS)
