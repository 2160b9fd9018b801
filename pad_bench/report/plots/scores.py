"""Draws one system's DET curves, ROC curves or score histograms, with a panel for each test set."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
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
from pad_bench.report.plots.panels import Panel
from pad_bench.report.text.notes import plot_title_suffix

MAX_PLOTTED_SCORE = 1e300
"""A histogram clips scores to this magnitude, because a longer axis overflows in matplotlib."""
MIN_BINS, MAX_BINS = 15, 60
MAX_SPECIES_IN_PANEL = 20
"""A web page's panel draws more species than this as one, since no legend could name them all."""
POOLED = "all attacks, pooled"
OPACITIES = (0.7, 0.35, 0.15)
"""A filled area has no dashes, so its opacity tells apart the species that share a colour."""


class PlottedSet(NamedTuple):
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
    test_sets = _sets_of_first_seed(system.test_sets)
    styles = _species_styles(test_sets)
    columns = math.ceil(math.sqrt(len(test_sets)))
    rows = math.ceil(len(test_sets) / columns)

    with plot_style():
        figure = Figure((4.6 * columns + 2, 4.4 * rows + 0.3), layout="constrained")
        legend: dict[str, Artist] = {}
        for number, test_set in enumerate(test_sets, start=1):
            axes = figure.add_subplot(rows, columns, number)
            legend |= _draw(kind, _plotted_set(system, test_set, styles), axes)
            if system.recipes:
                axes.set_title(f"{system.name_of(test_set)}, seed {test_set.seed}")
        add_legend(figure, legend)
        title = system.name
        if system.recipes:
            title += f" on {system.recipes[0].dataset}"
        figure.suptitle(title + plot_title_suffix(system.simulated, caveats_of(system)))
        save_figure(figure, file)


def score_panels(kind: str, system: SystemScores) -> list[Panel]:
    """Return a `det` or `histogram` panel for each ranked test set of the first seed."""
    test_sets = _sets_of_first_seed(system.ranked_test_sets)
    styles = _species_styles(test_sets)
    panels = []
    for test_set in test_sets:
        plotted = _plotted_set(system, test_set, styles)
        if len(plotted.attacks_by_species) > MAX_SPECIES_IN_PANEL:
            pooled = {POOLED: plotted.all_attacks}
            plotted = plotted._replace(attacks_by_species=pooled, styles=line_styles([POOLED]))
        title = "DET curves" if kind == "det" else "Score histogram"
        if len(system.test_sets) > 1:
            title += f" in {system.name_of(test_set)}, seed {test_set.seed}"
        panels.append(Panel(title, partial(_draw, kind, plotted), 3.2 if kind == "det" else 2.3))
    return panels


def _sets_of_first_seed(test_sets: list[ScoredTestSet]) -> list[ScoredTestSet]:
    return [test_set for test_set in test_sets if test_set.seed == test_sets[0].seed]


def _species_styles(test_sets: list[ScoredTestSet]) -> dict[str, LineStyle]:
    species = {name for each in test_sets for name in each.test.rows["species"].dropna().unique()}
    return line_styles(sorted(species))


def _draw(kind: str, plotted: PlottedSet, axes: Axes) -> dict[str, Artist]:
    """Draw one panel, and return the artists for its legend by their labels.

    The drawing functions put an artist's legend label in its `gid`, since matplotlib treats some
    values of `label` as hidden. The gids are cleared here, or they would become ids in an SVG file.
    """
    _DRAW_BY_KIND[kind](axes, plotted)
    artists_by_label = {}
    for artist in axes.get_children():
        if label := artist.get_gid():
            artists_by_label[label] = artist
            artist.set_gid(None)
    return artists_by_label


def _plotted_set(
    system: SystemScores, test_set: ScoredTestSet, styles: dict[str, LineStyle]
) -> PlottedSet:
    all_rows = test_set.test.rows
    rows = all_rows.loc[all_rows["score"].notna(), ["species", "score"]]

    def sorted_scores(is_selected: "pd.Series[bool]") -> Scores:
        return np.sort(rows["score"][is_selected].to_numpy())

    attacks_by_species = {}
    for species in styles:
        scores = sorted_scores(rows["species"] == species)
        if len(scores):
            attacks_by_species[species] = scores
    return PlottedSet(
        bona_fide=sorted_scores(rows["species"].isna()),
        attacks_by_species=attacks_by_species,
        all_attacks=sorted_scores(rows["species"].notna()),
        threshold=fixed_threshold(system, test_set),
        system=system,
        styles=styles,
    )


def _draw_det(axes: Axes, plotted: PlottedSet) -> None:
    largest_class = max(len(plotted.bona_fide), len(plotted.all_attacks))
    low, high = set_up_det_axes(axes, largest_class, plotted.apcer_name)

    def to_xy(apcer: Scores, bpcer: Scores) -> tuple[Scores, Scores]:
        return np.clip(ndtri(apcer), low, high), np.clip(ndtri(bpcer), low, high)

    _draw_curves(axes, plotted, to_xy)


def _draw_roc(axes: Axes, plotted: PlottedSet) -> None:
    def to_xy(apcer: Scores, bpcer: Scores) -> tuple[Scores, Scores]:
        return 100 * apcer, 100 - 100 * bpcer

    _draw_curves(axes, plotted, to_xy)
    axes.plot([0, 100], [0, 100], color="0.75", lw=0.8, zorder=1)  # the diagonal of chance
    axes.set(
        xlim=(-1, 101), ylim=(-1, 101), xlabel=f"{plotted.apcer_name} (%)", ylabel="100 - BPCER (%)"
    )


def _draw_curves(
    axes: Axes, plotted: PlottedSet, to_xy: Callable[[Scores, Scores], tuple[Scores, Scores]]
) -> None:
    """Draw a curve for each species and one for all together, each with a dot at the threshold.

    `to_xy` converts APCERs and BPCERs to the coordinates of the plot.
    """
    has_threshold = not math.isnan(plotted.threshold)

    def draw_curve(label: str, attacks: Scores, style: LineStyle) -> None:
        curve = DetCurve(plotted.bona_fide, attacks)
        x, y = to_xy(*curve.points())
        # Steps, because tied scores would give a slope whose points no threshold can reach.
        axes.step(x, y, where="post", gid=label, **style)
        if has_threshold:
            x, y = to_xy(*curve.at_thresholds(np.array([plotted.threshold])))
            axes.plot(x, y, "o", color=style["color"], ms=4, clip_on=False)

    for species, attacks in plotted.attacks_by_species.items():
        draw_curve(species, attacks, plotted.styles[species])
    if len(plotted.attacks_by_species) > 1:
        draw_curve(POOLED, plotted.all_attacks, {"color": "black", "lw": 2.2})
    if has_threshold:  # an empty line, which gives the dots their legend entry
        axes.plot([], [], "o", color="grey", ms=4, gid=f"at the {plotted.threshold_label}")
    axes.grid(color="0.9")


def _draw_histogram(axes: Axes, plotted: PlottedSet) -> None:
    """Draw the scores in the file's own polarity. Each class sums to 100%; species are stacked."""
    higher_means = plotted.system.first_test_file.higher_means
    sign = 1 if higher_means == "attack" else -1

    def as_plotted(scores: Scores) -> Scores:
        return (sign * scores).clip(-MAX_PLOTTED_SCORE, MAX_PLOTTED_SCORE)

    edges = _bin_edges(as_plotted(np.concatenate([plotted.bona_fide, plotted.all_attacks])))

    def percent_per_bin(scores: Scores, class_size: int) -> Scores:
        counts, _ = np.histogram(as_plotted(scores), edges)
        percents: Scores = counts * 100 / max(class_size, 1)
        return percents

    bottom = np.zeros(len(edges) - 1)
    for species, scores in plotted.attacks_by_species.items():
        top = bottom + percent_per_bin(scores, len(plotted.all_attacks))
        colour = plotted.styles[species]["color"]
        opacity = OPACITIES[list(plotted.styles).index(species) // COLOUR_COUNT % len(OPACITIES)]
        axes.stairs(
            top, edges, baseline=bottom, fill=True, color=colour, alpha=opacity, lw=0, gid=species
        )
        bottom = top
    heights = percent_per_bin(plotted.bona_fide, len(plotted.bona_fide))
    axes.stairs(heights, edges, color="black", lw=1.6, gid="bona fide")

    if not math.isnan(plotted.threshold):
        threshold = convert_polarity(plotted.threshold, higher_means)
        axes.axvline(threshold, color="black", ls="--", lw=1, gid=plotted.threshold_label)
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
