"""Draws one system's DET curves, ROC curves or score histograms, with a panel for each test set."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from pad_bench.api import Scores
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.measurement import fixed_threshold
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.metrics.curves import DetCurve
from pad_bench.metrics.threshold_rules import convert_polarity
from pad_bench.report.plots.drawing import (
    COLOUR_COUNT,
    LineStyle,
    add_legend,
    line_styles,
    plot_style,
    save_figure,
    set_up_det_axes,
)
from pad_bench.report.text.notes import plot_title_suffix

MAX_PLOTTED_SCORE = 1e300
"""A histogram clips scores to this magnitude, because a longer axis overflows in matplotlib."""
MIN_BINS, MAX_BINS = 15, 60
OPACITIES = (0.7, 0.35, 0.15)
"""A filled area has no dashes, so its opacity tells apart the species that share a colour."""


class Panel(NamedTuple):
    """What one panel shows of one test set. All scores are sorted, and higher means attack."""

    bona_fide: Scores
    attacks_by_species: dict[str, Scores]
    all_attacks: Scores
    threshold: float
    """The threshold that was fixed beforehand, or NaN if there is none."""
    system: SystemScores
    styles: dict[str, LineStyle]
    """The style of each species, which is the same in all panels."""

    @property
    def apcer_name(self) -> str:
        return "MACER" if self.system.first_test_file.morphs else "APCER"

    @property
    def threshold_label(self) -> str:
        rule = self.system.rule
        origin = rule.name if rule and not self.system.dev_is_mostly_test else "oracle"
        return f"threshold ({origin})"


def write_plot(kind: str, system: SystemScores, file: Path) -> None:
    """Write a `det`, `roc` or `histogram` plot. Of a run with several seeds, it shows the first."""
    first_seed = system.test_sets[0].seed
    test_sets = [test_set for test_set in system.test_sets if test_set.seed == first_seed]
    species: set[str] = set()
    for test_set in test_sets:
        species.update(test_set.test.rows["species"].dropna().unique())
    styles = line_styles(sorted(species))
    columns = math.ceil(math.sqrt(len(test_sets)))
    rows = math.ceil(len(test_sets) / columns)

    with plot_style():
        figure = Figure((4.6 * columns + 2, 4.4 * rows + 0.3), layout="constrained")
        for number, test_set in enumerate(test_sets, start=1):
            axes = figure.add_subplot(rows, columns, number)
            _DRAW_BY_KIND[kind](axes, _make_panel(system, test_set, styles))
            if system.recipes:
                axes.set_title(f"{system.name_of(test_set)}, seed {test_set.seed}")
        _add_shared_legend(figure)
        title = system.name
        if system.recipes:
            title += f" on {system.recipes[0].dataset}"
        figure.suptitle(title + plot_title_suffix(system.simulated, caveats_of(system)))
        save_figure(figure, file)


def _add_shared_legend(figure: Figure) -> None:
    """Add one legend for all panels, with an entry for each distinct `gid` of their artists.

    The drawing functions put an artist's legend label in its `gid`, since matplotlib treats some
    values of `label` as hidden. The gids are cleared here, or they would become ids in an SVG file.
    """
    artists_by_label = {}
    for axes in figure.axes:
        for artist in axes.get_children():
            if label := artist.get_gid():
                artists_by_label[label] = artist
    add_legend(figure, artists_by_label)
    for axes in figure.axes:
        for artist in axes.get_children():
            artist.set_gid(None)


def _make_panel(
    system: SystemScores, test_set: ScoredTestSet, styles: dict[str, LineStyle]
) -> Panel:
    all_rows = test_set.test.rows
    rows = all_rows.loc[all_rows["score"].notna(), ["species", "score"]]

    def sorted_scores(is_selected: "pd.Series[bool]") -> Scores:
        return np.sort(rows["score"][is_selected].to_numpy())

    attacks_by_species = {}
    for species in styles:
        scores = sorted_scores(rows["species"] == species)
        if len(scores):
            attacks_by_species[species] = scores
    return Panel(
        bona_fide=sorted_scores(rows["species"].isna()),
        attacks_by_species=attacks_by_species,
        all_attacks=sorted_scores(rows["species"].notna()),
        threshold=fixed_threshold(system, test_set),
        system=system,
        styles=styles,
    )


def _draw_det(axes: Axes, panel: Panel) -> None:
    largest_class = max(len(panel.bona_fide), len(panel.all_attacks))
    low, high = set_up_det_axes(axes, largest_class, panel.apcer_name)

    def to_xy(apcer: Scores, bpcer: Scores) -> tuple[Scores, Scores]:
        return np.clip(ndtri(apcer), low, high), np.clip(ndtri(bpcer), low, high)

    _draw_curves(axes, panel, to_xy)


def _draw_roc(axes: Axes, panel: Panel) -> None:
    def to_xy(apcer: Scores, bpcer: Scores) -> tuple[Scores, Scores]:
        return 100 * apcer, 100 - 100 * bpcer

    _draw_curves(axes, panel, to_xy)
    axes.plot([0, 100], [0, 100], color="0.75", lw=0.8, zorder=1)  # the diagonal of chance
    axes.set(
        xlim=(-1, 101), ylim=(-1, 101), xlabel=f"{panel.apcer_name} (%)", ylabel="100 - BPCER (%)"
    )


def _draw_curves(
    axes: Axes, panel: Panel, to_xy: Callable[[Scores, Scores], tuple[Scores, Scores]]
) -> None:
    """Draw a curve for each species and one for all together, each with a dot at the threshold.

    `to_xy` converts APCERs and BPCERs to the coordinates of the plot.
    """
    has_threshold = not math.isnan(panel.threshold)

    def draw_curve(label: str, attacks: Scores, style: LineStyle) -> None:
        curve = DetCurve(panel.bona_fide, attacks)
        x, y = to_xy(*curve.points())
        # Steps, because tied scores would give a slope whose points no threshold can reach.
        axes.step(x, y, where="post", gid=label, **style)
        if has_threshold:
            x, y = to_xy(*curve.at_thresholds(np.array([panel.threshold])))
            axes.plot(x, y, "o", color=style["color"], ms=4, clip_on=False)

    for species, attacks in panel.attacks_by_species.items():
        draw_curve(species, attacks, panel.styles[species])
    if len(panel.attacks_by_species) > 1:
        draw_curve("all attacks, pooled", panel.all_attacks, {"color": "black", "lw": 2.2})
    if has_threshold:  # an empty line, which gives the dots their legend entry
        axes.plot([], [], "o", color="grey", ms=4, gid=f"at the {panel.threshold_label}")
    axes.grid(color="0.9")


def _draw_histogram(axes: Axes, panel: Panel) -> None:
    """Draw the scores in the file's own polarity. Each class sums to 100%; species are stacked."""
    higher_means = panel.system.first_test_file.higher_means
    sign = 1 if higher_means == "attack" else -1

    def as_plotted(scores: Scores) -> Scores:
        return (sign * scores).clip(-MAX_PLOTTED_SCORE, MAX_PLOTTED_SCORE)

    edges = _bin_edges(as_plotted(np.concatenate([panel.bona_fide, panel.all_attacks])))

    def percent_per_bin(scores: Scores, class_size: int) -> Scores:
        counts, _ = np.histogram(as_plotted(scores), edges)
        percents: Scores = counts * 100 / max(class_size, 1)
        return percents

    bottom = np.zeros(len(edges) - 1)
    for species, scores in panel.attacks_by_species.items():
        top = bottom + percent_per_bin(scores, len(panel.all_attacks))
        colour = panel.styles[species]["color"]
        opacity = OPACITIES[list(panel.styles).index(species) // COLOUR_COUNT % len(OPACITIES)]
        axes.stairs(
            top, edges, baseline=bottom, fill=True, color=colour, alpha=opacity, lw=0, gid=species
        )
        bottom = top
    heights = percent_per_bin(panel.bona_fide, len(panel.bona_fide))
    axes.stairs(heights, edges, color="black", lw=1.6, gid="bona fide")

    if not math.isnan(panel.threshold):
        threshold = convert_polarity(panel.threshold, higher_means)
        axes.axvline(threshold, color="black", ls="--", lw=1, gid=panel.threshold_label)
    axes.set_ylim(bottom=0)
    axes.set(
        xlabel=f"Score (higher means {higher_means.replace('-', ' ')})", ylabel="% of the class"
    )


def _bin_edges(scores: Scores) -> Scores:
    """Return evenly spaced edges that cover the scores, with more bins for more scores."""
    bins = min(MAX_BINS, max(MIN_BINS, math.isqrt(len(scores))))
    # The margin keeps the edges distinct, even if the scores are all equal or nearly so.
    margin = np.abs(scores).max() * 1e-9
    if np.ptp(scores) == 0:
        margin = max(margin, 0.5)
    edges: Scores = np.linspace(scores.min() - margin, scores.max() + margin, bins + 1)
    return edges


_DRAW_BY_KIND = {"det": _draw_det, "roc": _draw_roc, "histogram": _draw_histogram}
