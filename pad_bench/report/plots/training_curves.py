"""Plots what a run's detector logged: one panel for each name, with one line for each job."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pad_bench.api import UserError
from pad_bench.report.plots.drawing import add_legend, line_styles, plot_style, save_figure
from pad_bench.report.plots.panels import Legend, Panel
from pad_bench.report.text.notes import plot_title_suffix
from pad_bench.results.curves import CURVES_FILE, Curves, read_curves
from pad_bench.results.record import KeptStep
from pad_bench.results.store import StoredJob

MAX_STEPS_WITH_DOTS = 25
"""A curve with so few steps, as validations give, gets a dot at each."""
KEPT_STEP_STYLE: dict[str, Any] = {"marker": "*", "ms": 11, "mec": "black", "mew": 0.6, "ls": ""}


def write_training_curves(jobs: Sequence[StoredJob], file: Path) -> None:
    """Write the plot of one run."""
    recipe = jobs[0].recipe
    panels = training_panels(jobs)
    if not panels:
        raise UserError(
            f"{recipe.label} has no training curves to plot, as it passed nothing to `context.log`."
        )
    columns = math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    with plot_style():
        figure = Figure((3.6 * columns + 1.8, 2.6 * rows + 0.4), layout="constrained")
        legend: dict[str, Line2D] = {}
        for number, panel in enumerate(panels, start=1):
            legend |= panel.draw(figure.add_subplot(rows, columns, number, title=panel.title))
        add_legend(figure, legend)
        title = f"{recipe.label}: {recipe.protocol.name} on {recipe.dataset}"
        figure.suptitle(title + plot_title_suffix(recipe.simulated, []), wrap=True)
        save_figure(figure, file)


def training_panels(jobs: Sequence[StoredJob]) -> list[Panel]:
    """Return a panel for each logged name. A fold's seeds share a style, if there are folds."""
    logged = [
        (job, read_curves(job.folder / CURVES_FILE))
        for job in jobs
        if CURVES_FILE in job.record.checksums
    ]
    has_folds = len({job.recipe.fold for job in jobs}) > 1
    labels = [job.recipe.fold if has_folds else f"seed {job.recipe.seed}" for job, _ in logged]
    styles = {
        label: {"color": style["color"], "ls": style["ls"]}
        for label, style in line_styles(list(dict.fromkeys(labels))).items()
    }

    def draw(name: str, axes: Axes) -> Legend:
        legend = {label: Line2D([], [], **style) for label, style in styles.items()}
        for (job, curves), label in zip(logged, labels, strict=True):
            points = curves.get(name, {})
            steps = sorted(points)
            marker = "." if len(steps) <= MAX_STEPS_WITH_DOTS else ""
            style: dict[str, Any] = {**styles[label], "marker": marker, "lw": 0.9}
            axes.plot(steps, [points[step] for step in steps], **style)
            if kept := _kept_points(job.record.kept_step, curves).get(name):
                axes.plot(*kept, **styles[label] | KEPT_STEP_STYLE, zorder=3)
                legend["kept step"] = Line2D([], [], color="white", **KEPT_STEP_STYLE)
        axes.set_xlabel("Step")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.grid(color="0.9")
        return legend

    names = dict.fromkeys(name for _, curves in logged for name in curves)
    return [Panel(name, partial(draw, name), height_inches=2) for name in names]


def _kept_points(kept: KeptStep | None, curves: Curves) -> dict[str, tuple[int, float]]:
    """Return the kept step's point on the curve that its rule names, if it names one."""
    if kept is None:
        return {}
    return {
        name: (kept.step, points[kept.step])
        for name, points in curves.items()
        if kept.step in points and f"lowest {name} " in kept.rule
    }
