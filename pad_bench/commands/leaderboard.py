"""The command `padbench leaderboard`."""

from pathlib import Path

from pad_bench.commands.arguments import (
    PLOT_SUFFIXES,
    Names,
    Paths,
    as_list,
    output_file,
)
from pad_bench.commands.decorator import command
from pad_bench.evaluation.leaderboard_layout import parse_layout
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
    metrics: Names = (),
    by: Names = (),
    only: Paths = (),
    det: str | Path | None = None,
    html: str | Path | None = None,
    check: str | Path | None = None,
    check_format: str | None = None,
    plugins: Paths = (),
) -> Report:
    """Rank the stored runs of each protocol and dataset. Returns one row for each estimate.

    `metrics` and `by` choose the columns, and `only` the rows. None of them changes a rank. `det`
    is a file for the DET curves of those rows.

    `check` is a file with a saved leaderboard, and raises `GateFailed` if that is out of date.
    Its format follows from its suffix, unless `check_format` names it.
    """
    saved_table = None if check is None else SavedTable(check, check_format)
    folders = as_list(results) or [DEFAULT_RESULTS]
    registry = Registry(as_list(plugins))
    layout, loaded_metrics = parse_layout(
        as_list(metrics), as_list(by), load_metrics(registry), registry
    )
    report = leaderboards_report(
        [Path(folder).expanduser() for folder in folders],
        registry,
        loaded_metrics,
        layout=layout,
        only=as_list(only),
        det=None if det is None else output_file(det, PLOT_SUFFIXES),
        site=None if html is None else Path(html).expanduser(),
    )
    if saved_table:
        saved_table.fail_if_stale(report)
    return report
