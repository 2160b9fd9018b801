"""Draws the plots that compare several runs: their DET curves, and their robustness."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import ndtri

from pad_bench.console import wrap
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import DET_CURVE_APCERS
from pad_bench.evaluation.treated import UNTREATED
from pad_bench.report.plots.drawing import (
    add_legend,
    line_styles,
    plot_style,
    save_figure,
    set_up_det_axes,
)
from pad_bench.report.text.notes import plot_title_suffix

MAX_CURVES = 12
PANEL_ROWS, PANEL_COLUMNS = 2, 4
"""The grid of the robustness plot. Its last panel holds the legend."""


def write_det(leaderboard: Leaderboard, file: Path) -> None:
    """Plot the DET curves of the leaderboard's best detectors, and that of its floor."""
    best = leaderboard.compared[:MAX_CURVES]
    summaries = {entry.label: entry.summary for entry in best if entry.summary}
    styles = line_styles(list(summaries))
    floor = leaderboard.floor
    if floor and floor.summary:
        summaries[floor.label] = floor.summary
        styles[floor.label] = {"color": "0.45", "ls": ":", "lw": 2}
    first = next(iter(summaries.values()))  # all runs were tested on the same samples
    apcer_name = "MACER" if first.morphs else "Pooled APCER"

    with plot_style():
        figure = Figure((5.4, 5 + 0.1 * len(summaries)), layout="constrained")
        axes = figure.add_subplot()
        limits = set_up_det_axes(axes, first.largest_class, apcer_name)
        x = ndtri(DET_CURVE_APCERS).clip(*limits)
        lines = {}
        for label, summary in summaries.items():
            y = ndtri(summary.curve).clip(*limits)
            (line,) = axes.step(x, y, where="post", **styles[label])
            lines[wrap(label, 36)] = line
        # The site has a heading above the plot, so the title holds only the warnings.
        warnings = plot_title_suffix(leaderboard.recipe.simulated, leaderboard.caveats)
        axes.set_title(warnings.strip(" ()"))
        add_legend(figure, lines, loc="outside lower center", ncols=2)
        save_figure(figure, file)


def write_robustness(runs: Mapping[str, pd.DataFrame], metric: str, file: Path) -> None:
    """Plot a panel for each kind of change, such as blur, from no change to its strongest grade.

    `runs` holds each run's tidy rows by its label, and `metric` labels the vertical axis.
    """
    values_by_run = {
        label: rows.groupby("treatment", sort=False)["value"].mean()
        for label, rows in list(runs.items())[:MAX_CURVES]
    }
    # A treatment's name is its kind, a space, and its grade.
    treatments_by_kind = defaultdict(list)
    for treatment in next(iter(values_by_run.values())).index.drop(UNTREATED):
        treatments_by_kind[treatment.partition(" ")[0]].append(treatment)
    styles = line_styles(list(values_by_run))

    with plot_style():
        figure = Figure((9.6, 5.2), layout="constrained")
        panels = figure.subplots(PANEL_ROWS, PANEL_COLUMNS, sharey=True).ravel()
        lines = {}
        for axes, (kind, treatments) in zip(panels, treatments_by_kind.items(), strict=False):
            for label, values in values_by_run.items():
                percents = 100 * values.reindex([UNTREATED, *treatments]).to_numpy()
                (line,) = axes.plot(percents, marker="o", ms=3, **styles[label])
                lines[wrap(label, 24)] = line
            grades = [UNTREATED] + [treatment.partition(" ")[2] for treatment in treatments]
            axes.set_xticks(np.arange(len(grades)), grades)
            axes.set_title(kind)
            axes.grid(color="0.9")
        for leftmost in panels[::PANEL_COLUMNS]:
            leftmost.set_ylabel(f"{metric} (%)")
            leftmost.set_ylim(bottom=0)

        legend_panel = panels[-1]
        legend_panel.set_axis_off()
        legend = legend_panel.legend(lines.values(), lines.keys(), loc="center", frameon=False)
        legend.set_in_layout(False)  # a long legend must not squeeze the panels

        first_rows = next(iter(runs.values()))
        simulated = bool(first_rows["simulated"].any())
        warnings = plot_title_suffix(simulated, first_rows["caveat"].dropna().tolist())
        figure.suptitle(f"Both classes changed, the threshold kept{warnings}")
        save_figure(figure, file)
