"""Draws the morphing attack potential as a heat map."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pad_bench.attack_potential.estimation import ALL
from pad_bench.attack_potential.study import Study
from pad_bench.console import wrap
from pad_bench.report.plots.drawing import plot_style, save_figure
from pad_bench.report.text.notes import plot_title_suffix

MIN_PERCENT_FOR_WHITE_TEXT = 55


def write_attack_potential(study: Study, rows: pd.DataFrame, file: Path) -> None:
    """The colours always span 0 to 100%, so that two such plots can be compared."""
    cells = rows[(rows["metric"] == "map") & (rows["attack"] == ALL)]
    attempts, recognisers = int(cells["attempts"].max()), int(cells["recognisers"].max())
    percents = 100 * cells["value"].to_numpy().reshape(attempts, recognisers)

    with plot_style():
        size = max(5.5, 2 + 1.1 * recognisers), max(3, 1.8 + 0.45 * attempts)
        figure = Figure(size, layout="constrained")
        axes = figure.add_subplot()
        mesh = axes.pcolormesh(percents, cmap="Reds", vmin=0, vmax=100, edgecolors="white")
        for cell in cells.to_dict("records"):
            text = f"{100 * cell['value']:.1f}"
            if not np.isnan(cell["low"]):
                text += f"\n({100 * cell['low']:.1f} to {100 * cell['high']:.1f})"
            colour = "white" if 100 * cell["value"] >= MIN_PERCENT_FOR_WHITE_TEXT else "black"
            x, y = cell["recognisers"] - 0.5, cell["attempts"] - 0.5
            axes.text(x, y, text, ha="center", va="center", color=colour, size=8)

        axes.set_xticks(np.arange(recognisers) + 0.5, map(str, range(1, recognisers + 1)))
        axes.set_yticks(np.arange(attempts) + 0.5, map(str, range(1, attempts + 1)))
        axes.set(xlabel="At least so many recognisers", ylabel="At least so many attempts")
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
        figure.colorbar(mesh, label="Morphs accepted (%)")
        title = f"Morphing attack potential of {study.comparisons.morph_count:,} morphs"
        if cells["low"].notna().any():
            title += ", with 95% intervals"
        figure.suptitle(wrap(title + plot_title_suffix(study.simulated, study.caveats), 64))
        save_figure(figure, file)
