"""Draws the DET curves of a leaderboard's detectors, at the size of a paper's column."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from pad_bench.api import UserError
from pad_bench.console import abbreviate, note
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import DET_CURVE_APCERS, LeaderboardEntry
from pad_bench.report.plots.drawing import (
    MAX_CURVES,
    LineStyle,
    line_styles,
    plot_style,
    save_figure,
    set_up_det_axes,
)
from pad_bench.report.plots.panels import (
    FONT_POINTS,
    LINE_INCHES,
    PANEL_INCHES,
    TITLE_WIDTH,
    Panel,
    add_legend_below,
)
from pad_bench.report.text.leaderboard_notes import data_warnings, leaderboard_title, own_caveats
from pad_bench.report.text.notes import plot_title_suffix

MAX_PANELS = 8
FLOOR_STYLE: LineStyle = {"color": "0.45", "ls": ":", "lw": 2}


def check_det_plot(leaderboards: Sequence[Leaderboard]) -> None:
    """Refuse leaderboards that give no DET plot, and say what the plot will leave out."""
    drawn = [leaderboard for leaderboard in leaderboards if leaderboard.shown_compared]
    if not drawn:
        raise UserError(
            "--det has no curve to draw, because it leaves out runs that are set apart. The "
            "leaderboard without --det gives their reasons."
        )
    advice = (
        "For one alone, give its folder, as in `padbench leaderboard results/PROTOCOL/DATASET`."
    )
    if len(drawn) > MAX_PANELS:
        raise UserError(
            f"--det draws {MAX_PANELS} leaderboards at most, not {len(drawn)}. {advice}"
        )
    if len(drawn) > 1:
        note(f"The DET plot has a panel for each of {len(drawn)} leaderboards. {advice}")
    for leaderboard in leaderboards:
        left_out = [entry.label for entry in leaderboard.shown if entry.set_apart]
        left_out += [entry.label for entry in leaderboard.shown_compared[MAX_CURVES:]]
        if left_out:
            note(
                f"The DET plot of {leaderboard_title(leaderboard)} leaves out "
                f"{abbreviate(left_out, 5, '; ')}. It draws the best {MAX_CURVES} rows that are "
                "not set apart, and --only chooses among them."
            )


def write_det(leaderboards: Sequence[Leaderboard], file: Path) -> None:
    """Plot a panel for each leaderboard, with one legend below. A label has one style in all."""
    leaderboards = [leaderboard for leaderboard in leaderboards if leaderboard.shown_compared]
    labels = [entry.label for board in leaderboards for entry in board.shown_compared[:MAX_CURVES]]
    styles = line_styles(list(dict.fromkeys(labels)))
    columns = min(len(leaderboards), 2)
    rows = math.ceil(len(leaderboards) / columns)

    with plot_style(FONT_POINTS):
        figure = Figure(layout="constrained")
        lines: dict[str, Line2D] = {}
        title_lines = 0
        for number, leaderboard in enumerate(leaderboards, start=1):
            axes = figure.add_subplot(rows, columns, number)
            lines |= _draw_panel(axes, leaderboard, styles)
            title = _title_lines(leaderboard, names_itself=len(leaderboards) > 1)
            axes.set_title("\n".join(title), fontsize=FONT_POINTS)
            title_lines = max(title_lines, len(title))
        legend_inches = add_legend_below(figure, lines, columns)
        panel_height = PANEL_INCHES - 0.1 + title_lines * LINE_INCHES
        figure.set_size_inches(columns * PANEL_INCHES, rows * panel_height + legend_inches)
        save_figure(figure, file, dpi=300)


def det_panel(leaderboard: Leaderboard, styles: dict[str, LineStyle]) -> Panel:
    """Return one leaderboard's plot for a web page. `styles` has a style for each label."""
    title = "DET curves"
    if counted := _count_of_drawn(leaderboard):
        title += f" of {counted}"
    return Panel(title, lambda axes: _draw_panel(axes, leaderboard, styles), PANEL_INCHES - 0.1)


def _count_of_drawn(leaderboard: Leaderboard) -> str:
    """Return a text such as `12 of 20 detectors`, or "" if all are drawn."""
    drawn, total = len(leaderboard.shown_compared[:MAX_CURVES]), len(leaderboard.compared)
    return f"{drawn} of {total} detectors" if drawn < total else ""


def _draw_panel(
    axes: Axes, leaderboard: Leaderboard, styles: dict[str, LineStyle]
) -> dict[str, Line2D]:
    """Draw the best of the shown detectors and the floor. Returns each line by its legend text."""
    entries = leaderboard.shown_compared[:MAX_CURVES]
    if leaderboard.floor:
        entries.append(leaderboard.floor)
    reference = leaderboard.reference_summary  # all runs were tested on the same samples
    assert reference is not None
    apcer_name = "MACER" if reference.morphs else "Pooled APCER"
    limits = set_up_det_axes(axes, reference.largest_class, apcer_name)
    axes.tick_params(labelsize=FONT_POINTS - 1)
    x = ndtri(DET_CURVE_APCERS).clip(*limits)
    lines = {}
    for entry in entries:
        assert entry.summary is not None
        y = ndtri(entry.summary.curve).clip(*limits)
        style = FLOOR_STYLE if entry.is_floor else styles[entry.label]
        (lines[_legend_text(leaderboard, entry)],) = axes.step(x, y, where="post", **style)
    return lines


def _legend_text(leaderboard: Leaderboard, entry: LeaderboardEntry) -> str:
    if entry.is_floor:
        return "floor (best shortcut)"
    return entry.label + plot_title_suffix(False, own_caveats(leaderboard, entry))


def _title_lines(leaderboard: Leaderboard, *, names_itself: bool) -> list[str]:
    """Return what must stay with the picture. A lone panel leaves its name to a caption."""
    lines = [leaderboard_title(leaderboard)] if names_itself else []
    lines.append(plot_title_suffix(False, data_warnings(leaderboard)).strip(" ()"))
    lines.append(_count_of_drawn(leaderboard))
    return [part for line in lines for part in textwrap.wrap(line, TITLE_WIDTH)]
