"""Writes the leaderboards as a static site, which shows no faces and makes no external requests."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from pad_bench.api import UserError
from pad_bench.console import printable
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.plots.det_comparison import write_det
from pad_bench.report.plots.robustness import write_robustness
from pad_bench.report.site.leaderboard_view import LeaderboardView, leaderboard_view
from pad_bench.report.site.run_view import run_page_name, run_view
from pad_bench.report.text.leaderboard_cells import leaderboard_formatter
from pad_bench.storage import write_text

TEMPLATE_FOLDER = Path(__file__).with_name("files")
STATIC_FILES = ("padbench.css", "padbench.js")
GENERATOR_TAG = '<meta name="generator" content="padbench">'
"""The line in base.html by which padbench recognises a site that it wrote itself."""
GENERATED_FILE_NAME = re.compile(r"(run|det|robustness)-[0-9a-f]{12}\.(html|svg)")


def check_site_folder(folder: Path) -> None:
    """Refuse a path that is a file, or a folder with an index.html that padbench did not write."""
    index = folder / "index.html"
    if folder.is_file() or (index.exists() and GENERATOR_TAG.encode() not in index.read_bytes()):
        raise UserError(
            f"{folder} holds something that the site would replace. Use another folder."
        )


def write_site(
    leaderboards: Sequence[tuple[Leaderboard, list[PublishedResult]]],
    layout: Layout,
    notes: list[str],
    folder: Path,
) -> None:
    """Write an index of all leaderboards with `notes` at its top, and a page for each run.

    Pages and plots that an earlier call wrote for runs that are now gone are deleted. Any other
    files in the folder stay.
    """
    templates = _load_templates()
    earlier_files = {
        file.name for file in folder.glob("*-*.*") if GENERATED_FILE_NAME.fullmatch(file.name)
    }
    written_files: set[str] = set()
    views = []
    for leaderboard, published in leaderboards:
        view = leaderboard_view(leaderboard, published, layout)
        views.append(view)
        written_files.update(_write_plots(leaderboard, view, folder))
        for entry in leaderboard.shown:
            run = run_view(leaderboard, entry)
            html = templates.get_template("run.html").render(run=run, leaderboard=view)
            write_text(folder / run_page_name(entry), html)
            written_files.add(run_page_name(entry))

    for name in STATIC_FILES:
        write_text(folder / name, (TEMPLATE_FOLDER / name).read_text(encoding="utf-8"))
    index = templates.get_template("index.html").render(leaderboards=views, notes=notes)
    write_text(folder / "index.html", index)
    for name in earlier_files - written_files:
        (folder / name).unlink()


def _write_plots(leaderboard: Leaderboard, view: LeaderboardView, folder: Path) -> list[str]:
    """Write the plots that the view links to, and return the names of their files."""
    names = []
    if view.det_plot:
        write_det([leaderboard], folder / view.det_plot)
        names.append(view.det_plot)
    if view.robustness_plot:
        runs = leaderboard.robustness
        metric = next(iter(runs.values()))["metric"].iloc[0]
        metric_title = leaderboard_formatter(leaderboard).metric_title(metric)
        write_robustness(runs, metric_title, folder / view.robustness_plot)
        names.append(view.robustness_plot)
    return names


def _load_templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_FOLDER),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _printable(value: object) -> object:
    """Spell out the control characters in any text that a template prints.

    The text keeps its type, so that Jinja does not escape its own `Markup` a second time.
    """
    return type(value)(printable(value)) if isinstance(value, str) else value
