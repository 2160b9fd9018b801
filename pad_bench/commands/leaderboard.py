"""`padbench leaderboard`"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pad_bench.analysis.board import make_boards
from pad_bench.analysis.metric_set import load_metrics
from pad_bench.api import UserError
from pad_bench.commands import rows_of
from pad_bench.commands.arguments import several
from pad_bench.console import note
from pad_bench.registry import Registry
from pad_bench.report.board_page import board_page, board_rows
from pad_bench.report.formats import Report
from pad_bench.results.runs import find_runs


def report(
    results: str | Path | Sequence[str | Path] = "results", *, plugins: Sequence[str | Path] = ()
) -> Report:
    """Rank the stored runs of each protocol and dataset: one row per figure."""
    folders = [Path(folder).expanduser() for folder in several(results) or ["results"]]
    runs, unreadable = find_runs(folders)
    if not runs:
        raise UserError(f"No record can be read. {unreadable[0]}.")
    boards = make_boards(runs, load_metrics(Registry(several(plugins))))
    page = [part for board in boards for part in board_page(board)]
    for line in unreadable:
        note(f"Left out {line}.")
        page.append(f"Left out {line}.")
    return Report(pd.concat(map(board_rows, boards), ignore_index=True), page)


leaderboard = rows_of(report)
