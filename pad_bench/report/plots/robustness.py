"""Draws how the results of several runs change in the robustness test."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pad_bench.console import wrap
from pad_bench.evaluation.treated import UNTREATED
from pad_bench.report.plots.drawing import (
    MAX_CURVES,
    LineStyle,
    line_styles,
    plot_style,
    save_figure,
)
from pad_bench.report.plots.panels import Legend, Panel
from pad_bench.report.text.notes import plot_title_suffix

TITLE_PREFIX = "Robustness to "
PANEL_ROWS, PANEL_COLUMNS = 2, 4
"""The grid of the plot with all panels. Its last place holds the legend."""


def write_robustness(runs: Mapping[str, pd.DataFrame], metric: str, file: Path) -> None:
    """Plot all of `robustness_panels` in one file."""
    panels = robustness_panels(runs, metric, line_styles(list(runs)))
    with plot_style():
        figure = Figure((9.6, 5.2), layout="constrained")
        grid = figure.subplots(PANEL_ROWS, PANEL_COLUMNS, sharey=True).ravel()
        for axes, panel in zip(grid, panels, strict=False):
            lines = panel.draw(axes)
            axes.set_title(panel.title.removeprefix(TITLE_PREFIX))
            if axes not in grid[::PANEL_COLUMNS]:
                axes.set_ylabel("")

        grid[-1].set_axis_off()
        labels = [wrap(label, 24) for label in lines]
        legend = grid[-1].legend(
            lines.values(), labels, loc="center", frameon=False, handlelength=4
        )
        legend.set_in_layout(False)  # a long legend must not squeeze the panels

        first_rows = next(iter(runs.values()))
        simulated = bool(first_rows["simulated"].any())
        warnings = plot_title_suffix(simulated, first_rows["caveat"].dropna().tolist())
        figure.suptitle(f"Both classes changed, the threshold kept{warnings}")
        save_figure(figure, file)


def robustness_panels(
    runs: Mapping[str, pd.DataFrame], metric: str, styles: Mapping[str, LineStyle]
) -> list[Panel]:
    """Return a panel for each kind of change, such as blur, from none to its strongest grade.

    `runs` holds each run's tidy rows by its label, and `metric` labels the vertical axis.
    """
    percents = pd.DataFrame(
        {
            label: 100 * rows.groupby("treatment", sort=False)["value"].mean()
            for label, rows in list(runs.items())[:MAX_CURVES]
        }
    )
    top = 1.05 * max(1, np.nanmax(percents.to_numpy(), initial=0))

    def draw(treatments: list[str], axes: Axes) -> Legend:
        lines = {}
        for label, values in percents.reindex([UNTREATED, *treatments]).items():
            style: LineStyle = styles[str(label)] | {"markevery": None}
            (lines[str(label)],) = axes.plot(values.to_numpy(), **style)
        grades = [UNTREATED] + [treatment.partition(" ")[2] for treatment in treatments]
        axes.set_xticks(np.arange(len(grades)), grades)
        axes.set(ylabel=f"{metric} (%)", ylim=(0, top))
        axes.grid(color="0.9")
        return lines

    # A treatment's name is its kind, a space, and its grade.
    treatments_by_kind = defaultdict(list)
    for treatment in next(iter(runs.values()))["treatment"].unique():
        if treatment != UNTREATED:
            treatments_by_kind[treatment.partition(" ")[0]].append(treatment)
    return [
        Panel(TITLE_PREFIX + kind, partial(draw, treatments), height_inches=1.7)
        for kind, treatments in treatments_by_kind.items()
    ]
