"""Builds the reports on stored results that several commands end with."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.evaluation.chosen_rows import choose_rows
from pad_bench.evaluation.estimation import Bootstrap, estimate_table
from pad_bench.evaluation.leaderboard import make_leaderboards
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.published import published_results
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.page import Page
from pad_bench.report.text.leaderboard_page import leaderboards_page
from pad_bench.report.text.leaderboard_paper import leaderboard_paper
from pad_bench.report.text.leaderboard_rows import leaderboard_rows
from pad_bench.report.text.notes import stderr_warnings
from pad_bench.report.text.run_page import run_page
from pad_bench.report.text.tuning_tables import with_tuning_rows
from pad_bench.results.runs import complete_seeds, find_runs, with_audit_leaks
from pad_bench.results.store import read_job


def run_report(job_folders: Sequence[Path], metrics: dict[str, Metric]) -> Report:
    """Report the metrics of one run's finished jobs."""
    jobs = [read_job(folder) for folder in job_folders]
    stored = complete_seeds(jobs, list(dict.fromkeys(job.recipe.fold for job in jobs)))
    scores = load_run_scores(with_audit_leaks(stored), EvaluationOptions())
    table = estimate_table(scores, metrics, (), Bootstrap())
    for warning in stderr_warnings(scores, table):
        note(warning)
    return Report(with_tuning_rows(table.to_frame(), scores), run_page(scores, table))


def leaderboards_report(
    folders: Sequence[Path],
    registry: Registry,
    metrics: dict[str, Metric],
    *,
    layout: Layout | None = None,
    only: Sequence[str | Path] = (),
    site: Path | None = None,
    det: Path | None = None,
) -> Report:
    """Rank the runs in these folders, and show the columns of `layout` and the rows of `only`.

    With `site`, also write the static site to that folder, and with `det` a plot to that file.
    """
    layout = layout or Layout()
    if site:
        from pad_bench.report.site.pages import check_site_folder, write_site  # slow to import

        check_site_folder(site)
    runs, unreadable = find_runs(folders)
    if not runs:
        raise UserError(f"No record can be read. {unreadable[0]}.")
    leaderboards = [
        (leaderboard, published_results(leaderboard, registry))
        for leaderboard in make_leaderboards(runs, metrics, layout.metric_names)
    ]
    if only:
        leaderboards = choose_rows(leaderboards, only)
    notes = [f"Left out {line}." for line in unreadable]
    for line in notes:
        note(line)
    if det:
        from pad_bench.report.plots.det_comparison import check_det_plot, write_det  # slow too

        check_det_plot([leaderboard for leaderboard, _ in leaderboards])
        write_det([leaderboard for leaderboard, _ in leaderboards], det)
        note(f"Wrote {det}")
    if site:
        write_site(leaderboards, layout, notes, registry, site)
        note(f"Wrote {site / 'index.html'}")

    page = leaderboards_page(leaderboards, layout)
    paper: Page = []
    tables = []
    for leaderboard, published in leaderboards:
        paper += leaderboard_paper(leaderboard, published, layout)
        rows = leaderboard_rows(leaderboard, published, layout)
        if only:
            rows["hidden_rows"] = len(leaderboard.hidden) + leaderboard.hidden_published
        tables.append(rows)
    return Report(pd.concat(tables, ignore_index=True), [*page, *notes], paper)


def announce_folder(folder: Path, report: Report) -> Report:
    """Tell the user where a command has stored its result: on stderr, and in `rows.attrs`."""
    note(f"Scores and records are in {folder}")
    report.rows.attrs["folder"] = str(folder)
    return report
