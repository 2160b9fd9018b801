"""Draws each group's rates with their intervals, with a panel for each rate."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pad_bench.api import UserError
from pad_bench.console import wrap
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.fairness import MIN_PEOPLE, Gap
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.plots.drawing import plot_style, save_figure
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.gaps_table import RATE_NAMES, gap_title
from pad_bench.report.text.notes import plot_title_suffix

MAX_NAME_LENGTH = 28
MAX_HEIGHT_INCHES = 200
VERDICTS = {"differs": "the groups differ", "too few": "too few people", "unclear": "no gap shown"}


def write_fairness_plot(system: SystemScores, gaps: Sequence[Gap], file: Path) -> None:
    if not gaps:
        raise UserError("No --by column has two groups with a rate, so --fairness has no plot.")
    rows = [list(members) for _, members in groupby(gaps, lambda gap: gap_title(system, gap))]
    columns = max(map(len, rows))
    heights = [1.2 + 0.25 * max(len(gap.groups) for gap in row) for row in rows]
    if sum(heights) > MAX_HEIGHT_INCHES:
        raise UserError("That is too many groups for one plot. Give one --by, or one job's folder.")
    with plot_style():
        figure = Figure((max(7, 4.2 * columns), sum(heights) + 0.7), layout="constrained")
        grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
        for row_number, row in enumerate(rows):
            for column, gap in enumerate(row):
                _draw_panel(figure.add_subplot(grid[row_number, column]), system, gap)
        dataset = system.recipes[0].dataset if system.recipes else None
        title = system.title or (f"{system.name} on {dataset}" if dataset else system.name)
        figure.suptitle(wrap(title + plot_title_suffix(system.simulated, caveats_of(system))))
        figure.supxlabel(
            "Lower is better. Lines are 95% intervals. Brackets give the number of people, and an "
            f"open dot marks fewer than {MIN_PEOPLE}.",
            size=8,
        )
        save_figure(figure, file)


def _draw_panel(axes: Axes, system: SystemScores, gap: Gap) -> None:
    labels = []
    for position, group in enumerate(gap.groups):
        bounds = [100 * group.interval.low, 100 * group.interval.high]
        axes.plot(bounds, [position, position], color="C0", clip_on=False)
        fill = "white" if group.people < MIN_PEOPLE else "C0"
        axes.plot(100 * group.value, position, "o", color="C0", mfc=fill, clip_on=False, zorder=3)
        name = group.name
        if len(name) > MAX_NAME_LENGTH:
            name = name[: MAX_NAME_LENGTH - 1] + "…"
        labels.append(f"{name} ({group.people:,})")
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_xlim(0, min(100, axes.get_xlim()[1]))
    axes.grid(axis="x", color="0.9")
    rate = CellFormatter(1, morphs=system.first_test_file.morphs).adapt_to_morphs(
        RATE_NAMES[gap.metric]
    )
    axes.set_xlabel(f"{rate} (%)")
    axes.set_title(f"{gap_title(system, gap)}: {VERDICTS[gap.verdict]}", size=9)
