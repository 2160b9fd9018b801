"""The command `padbench leaderboard`."""

from pathlib import Path

from pad_bench.commands.arguments import (
    Paths,
    as_list,
)
from pad_bench.commands.decorator import command
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.gates import SavedTable
from pad_bench.report.stored_runs import leaderboards_report
from pad_bench.results.store import DEFAULT_RESULTS


@command
def leaderboard(
    results: Paths = DEFAULT_RESULTS,
    *,
    html: str | Path | None = None,
    check: str | Path | None = None,
    check_format: str | None = None,
    plugins: Paths = (),
) -> Report:
    """Rank the stored runs of each protocol and dataset. Returns one row for each estimate.

    `check` is a file with a saved leaderboard, and raises `GateFailed` if that is out of date.
    Its format follows from its suffix, unless `check_format` names it.
    """
    saved_table = None if check is None else SavedTable(check, check_format)
    folders = as_list(results) or [DEFAULT_RESULTS]
    registry = Registry(as_list(plugins))
    report = leaderboards_report(
        [Path(folder).expanduser() for folder in folders],
        registry,
        load_metrics(registry),
        site=None if html is None else Path(html).expanduser(),
    )
    if saved_table:
        saved_table.fail_if_stale(report)
    return report
