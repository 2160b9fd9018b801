"""A leaderboard's plots."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import ndtri

from pad_bench.console import wrap
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import CURVE
from pad_bench.evaluation.treated import UNTREATED
from pad_bench.report.plots.drawing import det_axes, legend, looks, save, styled
from pad_bench.report.text.notes import plot_marks

MAX_CURVES = 12


def write_det(board: Leaderboard, file: Path) -> None:
    """The best detectors, and the floor."""
    shown = {e.label: e.summary for e in board.compared[:MAX_CURVES] if e.summary}
    styles = looks(list(shown))
    if board.floor and board.floor.summary:
        shown[board.floor.label] = board.floor.summary
        styles[board.floor.label] = {"color": "0.45", "ls": ":", "lw": 2}
    first = next(iter(shown.values()))
    with styled():
        figure = Figure((5.4, 5 + 0.1 * len(shown)), layout="constrained")
        axes = figure.add_subplot()
        limits = det_axes(axes, first.largest_class, "MACER" if first.morphs else "Pooled APCER")
        across, lines = ndtri(CURVE).clip(*limits), {}
        for label, summary in shown.items():
            up = ndtri(summary.curve).clip(*limits)
            (lines[wrap(label, 36)],) = axes.step(across, up, where="post", **styles[label])
        axes.set_title(plot_marks(board.recipe.simulated, board.caveats).strip(" ()"))
        legend(figure, lines, loc="outside lower center", ncols=2)
        save(figure, file)


def write_robustness(runs: Mapping[str, pd.DataFrame], metric: str, file: Path) -> None:
    """One panel for each kind of change, from none to its strongest grade."""
    shown = {
        label: rows.groupby("treatment", sort=False)["value"].mean()
        for label, rows in list(runs.items())[:MAX_CURVES]
    }
    grades = defaultdict(list)
    for treatment in next(iter(shown.values())).index.drop(UNTREATED):
        grades[treatment.partition(" ")[0]].append(treatment)
    styles, lines = looks(list(shown)), {}
    with styled():
        figure = Figure((9.6, 5.2), layout="constrained")
        panels = figure.subplots(2, 4, sharey=True).ravel()
        for axes, (kind, names) in zip(panels, grades.items(), strict=False):
            for label, values in shown.items():
                points = 100 * values.reindex([UNTREATED, *names]).to_numpy()
                (lines[wrap(label, 24)],) = axes.plot(points, marker="o", ms=3, **styles[label])
            axes.set_xticks(
                np.arange(len(names) + 1), [UNTREATED, *(n.partition(" ")[2] for n in names)]
            )
            axes.set_title(kind)
            axes.grid(color="0.9")
        for axes in panels[::4]:
            axes.set_ylabel(f"{metric} (%)")
            axes.set_ylim(bottom=0)
        panels[-1].set_axis_off()
        panels[-1].legend(lines.values(), lines, loc="center", frameon=False).set_in_layout(False)
        first = next(iter(runs.values()))
        marks = plot_marks(bool(first["simulated"].any()), first["caveat"].dropna().tolist())
        figure.suptitle(f"Both classes changed, the threshold kept{marks}")
        save(figure, file)
