"""Draws how the results of several runs change in the robustness test."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pad_bench.console import wrap
from pad_bench.evaluation.treated import UNTREATED
from pad_bench.report.plots.drawing import (
    MAX_CURVES,
    line_styles,
    plot_style,
    save_figure,
)
from pad_bench.report.text.notes import plot_title_suffix

PANEL_ROWS, PANEL_COLUMNS = 2, 4
"""The grid of the robustness plot. Its last panel holds the legend."""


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
                (line,) = axes.plot(percents, **styles[label] | {"markevery": None})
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
        legend = legend_panel.legend(
            lines.values(), lines.keys(), loc="center", frameon=False, handlelength=4
        )
        legend.set_in_layout(False)  # a long legend must not squeeze the panels

        first_rows = next(iter(runs.values()))
        simulated = bool(first_rows["simulated"].any())
        warnings = plot_title_suffix(simulated, first_rows["caveat"].dropna().tolist())
        figure.suptitle(f"Both classes changed, the threshold kept{warnings}")
        save_figure(figure, file)
