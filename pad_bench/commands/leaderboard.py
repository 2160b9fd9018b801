"""`padbench leaderboard`"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pad_bench.api import UserError
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.console import note
from pad_bench.evaluation.leaderboard import make_leaderboards
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.published import references
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.text.leaderboard_page import leaderboard_page
from pad_bench.report.text.leaderboard_rows import leaderboard_rows
from pad_bench.results.runs import find_runs


@runs_plugins
def report(
    results: str | Path | Sequence[str | Path] = "results",
    *,
    html: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Rank the stored runs of each protocol and dataset: one row per figure."""
    folders = [Path(folder).expanduser() for folder in as_list(results) or ["results"]]
    site = None if html is None else Path(html).expanduser()
    return boards_report(folders, Registry(as_list(plugins)), site)


def boards_report(folders: Sequence[Path], registry: Registry, site: Path | None = None) -> Report:
    if site:
        from pad_bench.report.site.pages import check_site_folder, write_site  # loads matplotlib

        check_site_folder(site)
    runs, unreadable = find_runs(folders)
    if not runs:
        raise UserError(f"No record can be read. {unreadable[0]}.")
    boards = [(b, references(b, registry)) for b in make_leaderboards(runs, load_metrics(registry))]
    notes = [f"Left out {line}." for line in unreadable]
    for line in notes:
        note(line)
    if site:
        write_site(boards, notes, site)
        note(f"Wrote {site / 'index.html'}")
    page = [part for board in boards for part in leaderboard_page(*board)]
    return Report(
        pd.concat([leaderboard_rows(*board) for board in boards], ignore_index=True),
        [*page, *notes],
    )


leaderboard = rows_of(report)
