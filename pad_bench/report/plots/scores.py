"""DET curves, ROC curves and score histograms, with a panel for each fold."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from pad_bench.api import Scores
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.measurement import fixed_threshold
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.threshold_rules import convert_polarity
from pad_bench.metrics.curves import DetCurve
from pad_bench.report.plots.drawing import det_axes, legend, looks, save, styled
from pad_bench.report.text.notes import plot_marks

LARGEST = 1e300
"""An axis any longer overflows."""


class Panel(NamedTuple):
    """Sorted scores, where higher means attack."""

    bona_fide: Scores
    species: dict[str, Scores]
    pooled: Scores
    threshold: float
    system: SystemScores
    styles: dict[str, dict[str, Any]]

    @property
    def apcer(self) -> str:
        return "MACER" if self.system.scores.morphs else "APCER"


def write_plot(kind: str, system: SystemScores, file: Path) -> None:
    """A run is drawn for its first seed."""
    test_sets = [trial for trial in system.test_sets if trial.seed == system.test_sets[0].seed]
    names = sorted(
        {name for trial in test_sets for name in trial.test.rows["species"].dropna().unique()}
    )
    styles = looks(names)
    columns = math.ceil(math.sqrt(len(test_sets)))
    rows = math.ceil(len(test_sets) / columns)
    with styled():
        figure = Figure((4.6 * columns + 2, 4.4 * rows + 0.3), layout="constrained")
        for place, trial in enumerate(test_sets, start=1):
            axes = figure.add_subplot(rows, columns, place)
            PLOTS[kind](axes, _panel(system, trial, styles))
            name = system.name_of(trial)
            axes.set_title(f"{name}, seed {trial.seed}" if system.recipes else "")
        named = {a.get_gid(): a for axes in figure.axes for a in axes.get_children()}
        legend(figure, {name: artist for name, artist in named.items() if name})
        for artist in (a for axes in figure.axes for a in axes.get_children()):
            artist.set_gid(None)
        data = f" on {system.recipes[0].dataset}" if system.recipes else ""
        figure.suptitle(system.name + data + plot_marks(system.simulated, caveats_of(system)))
        save(figure, file)


def _panel(system: SystemScores, trial: ScoredTestSet, styles: dict[str, dict[str, Any]]) -> Panel:
    rows = trial.test.rows.loc[trial.test.rows["score"].notna(), ["species", "score"]]

    def scores(members: "pd.Series[bool]") -> Scores:
        return np.sort(rows["score"][members].to_numpy())

    species = {name: scores(rows["species"] == name) for name in styles}
    species = {name: values for name, values in species.items() if len(values)}
    live, pooled = scores(rows["species"].isna()), scores(rows["species"].notna())
    return Panel(live, species, pooled, fixed_threshold(system, trial), system, styles)


def _curves(axes: Axes, panel: Panel, place: Callable[[Scores, Scores], Any]) -> None:
    curves = [(name, scores, panel.styles[name]) for name, scores in panel.species.items()]
    if len(curves) > 1:
        curves.append(("all attacks, pooled", panel.pooled, {"color": "black", "lw": 2.2}))
    for name, attacks, style in curves:
        # In steps, since no threshold reaches a point on the line across tied scores.
        curve = DetCurve(panel.bona_fide, attacks)
        x, y = place(*curve.points())
        axes.step(x, y, where="post", gid=name, **style)
        if not math.isnan(panel.threshold):
            point = place(*curve.at_thresholds(np.array([panel.threshold])))
            axes.plot(*point, "o", color=style["color"], ms=4, clip_on=False)
    if not math.isnan(panel.threshold):
        axes.plot([], [], "o", color="grey", ms=4, gid=f"at the {_threshold_name(panel)}")
    axes.grid(color="0.9")


def _det(axes: Axes, panel: Panel) -> None:
    limits = det_axes(axes, max(len(panel.bona_fide), len(panel.pooled)), panel.apcer)
    _curves(axes, panel, lambda *rates: [np.clip(ndtri(rate), *limits) for rate in rates])


def _roc(axes: Axes, panel: Panel) -> None:
    _curves(axes, panel, lambda apcer, bpcer: (100 * apcer, 100 - 100 * bpcer))
    axes.plot([0, 100], [0, 100], color="0.75", lw=0.8, zorder=1)
    axes.set(xlim=(-1, 101), ylim=(-1, 101), xlabel=f"{panel.apcer} (%)", ylabel="100 - BPCER (%)")


def _histogram(axes: Axes, panel: Panel) -> None:
    """On the file's own scale. Each class sums to 100%, and the species are stacked."""
    higher_means = panel.system.scores.higher_means
    sign = 1 if higher_means == "attack" else -1
    bins = min(60, max(15, math.isqrt(len(panel.bona_fide) + len(panel.pooled))))
    shown = (sign * np.concatenate([panel.bona_fide, panel.pooled])).clip(-LARGEST, LARGEST)
    room = max(np.abs(shown).max() * 1e-9, 0 if np.ptp(shown) else 0.5)  # so that edges differ
    edges = np.linspace(shown.min() - room, shown.max() + room, bins + 1)
    stack = np.zeros(bins)
    for name, scores in panel.species.items():
        top = stack + np.histogram((sign * scores).clip(-LARGEST, LARGEST), edges)[0] * 100 / len(
            panel.pooled
        )
        look = panel.styles[name]
        alpha = {"-": 0.7, "--": 0.35}.get(look["ls"], 0.15)
        axes.stairs(
            top, edges, baseline=stack, fill=True, color=look["color"], alpha=alpha, lw=0, gid=name
        )
        stack = top
    heights = (
        np.histogram(shown[: len(panel.bona_fide)], edges)[0] * 100 / max(len(panel.bona_fide), 1)
    )
    axes.stairs(heights, edges, color="black", lw=1.6, gid="bona fide")
    if not math.isnan(panel.threshold):
        place = convert_polarity(panel.threshold, higher_means)
        axes.axvline(place, color="black", ls="--", lw=1, gid=_threshold_name(panel))
    axes.set_ylim(bottom=0)
    axes.set(
        xlabel=f"Score (higher means {higher_means.replace('-', ' ')})", ylabel="% of the class"
    )


def _threshold_name(panel: Panel) -> str:
    rule = panel.system.rule
    return f"threshold ({rule.name if rule and not panel.system.oracle else 'oracle'})"


PLOTS = {"det": _det, "roc": _roc, "histogram": _histogram}
