"""Draws the pictures of `padbench explain`. Some show faces, so none belongs among results."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from pad_bench.api import Explanation, Pixels, Sample
from pad_bench.api.samples import ROLE, Attempt, document_id
from pad_bench.inference.explaining import BONA_FIDE, Embedding, Evidence, WorstSamples
from pad_bench.report.plots.drawing import LineStyle, add_legend, line_styles

GRID_COLUMNS = 8
ERROR_COLOUR = "#c00000"
MIN_MAPS_PER_CLASS = 2
MAX_ID_LENGTH = 20
"""The number of characters of a sample's id that fit above its picture."""

IndicesByClass = Mapping[str, NDArray[np.intp]]
"""For bona fide and for each species, the indices of its samples among the explained images."""


def draw_evidence(evidence: Evidence) -> tuple[str, Figure]:
    """Draw one piece of evidence about a model, and return its title and its figure."""
    if isinstance(evidence, WorstSamples):
        return "Worst scored", _worst_samples_figure(evidence)
    if isinstance(evidence, Embedding):
        return "t-SNE", _tsne_figure(evidence)
    explanation = evidence.explanation
    if explanation.kind in ("overlay", "map"):
        figure = _heat_maps_figure(explanation, evidence.images, evidence.classes)
    elif explanation.kind == "curve":
        figure = _curves_figure(explanation, evidence.classes)
    else:
        figure = _values_figure(explanation, evidence.classes)
    return explanation.title, figure


def _worst_samples_figure(worst: WorstSamples) -> Figure:
    captions = list(map(_sample_caption, worst.samples, worst.scores))
    height, width = worst.images.shape[1:3]
    figure, panels = _image_grid(captions, images_per_panel=width // height)
    for axes, image, sample, is_error in zip(
        panels, worst.images, worst.samples, worst.are_errors, strict=True
    ):
        axes.imshow(image)
        if is_error:
            _mark_as_error(axes, "accepted" if sample.is_attack else "rejected")
    layout = "Left: the document. Right: the live photo. " if width > height else ""
    figure.supxlabel(
        f"{layout}A score at or above {worst.threshold:.4g} is called an attack. "
        f"{sum(worst.are_errors)} of these {len(panels)} samples are errors."
    )
    return figure


def _mark_as_error(axes: Axes, outcome: str) -> None:
    """Frame a picture and label it, so that the mark does not depend on colour alone."""
    place: dict[str, Any] = {"transform": axes.transAxes}
    axes.add_patch(Rectangle((0, 0), 1, 1, fill=False, ec=ERROR_COLOUR, lw=5, **place))
    label: dict[str, Any] = {"color": "white", "backgroundcolor": ERROR_COLOUR, "weight": "bold"}
    axes.text(0.5, 0.06, f"ERROR: {outcome}", ha="center", size=7, **label, **place)


def _sample_caption(sample: Sample, score: float) -> str:
    name, kind = document_id(sample), sample.species or BONA_FIDE
    if len(name) > MAX_ID_LENGTH:
        name = "…" + name[-(MAX_ID_LENGTH - 1) :]
    if isinstance(sample, Attempt) and sample.is_attack:
        kind += f", {sample.attributes[ROLE]}"
    return f"{kind}\nscore {score:.3g}\n{name}"


def _tsne_figure(embedding: Embedding) -> Figure:
    """Draw the features in two dimensions.

    The colour shows the class. The marker shows the role: a dev sample, a test sample of a class
    that was seen in training, or a test sample of an unseen one.
    """
    from sklearn.manifold import TSNE  # slow to import

    perplexity = min(30, (len(embedding.features) - 1) / 3)
    points = TSNE(perplexity=perplexity, random_state=0).fit_transform(embedding.features)
    species = sorted({name for _, name in embedding.groups} - {BONA_FIDE})
    styles = line_styles(species, colour_count=20)

    figure = Figure((9, 6), layout="constrained")
    axes = figure.add_subplot()
    legend_entries = {}
    for (role, name), indices in embedding.groups.items():
        colour = "k" if name == BONA_FIDE else styles[name]["color"]
        (markers,) = axes.plot(
            points[indices, 0],
            points[indices, 1],
            linestyle="",
            marker="x" if role == "unseen" else "o",
            markersize=4,
            color=colour,
            markerfacecolor="none" if role == "dev" else colour,
            alpha=0.8,
        )
        # A class's dev samples need no legend entry if its test samples have one.
        if role == "seen":
            legend_entries[name] = markers
        elif role == "unseen" or ("seen", name) not in embedding.groups:
            legend_entries[f"{name}, {role}"] = markers
    axes.set(
        xticks=[], yticks=[], xlabel="Open: dev set. Filled: test set. Crosses: unseen attacks."
    )
    add_legend(figure, legend_entries)
    return figure


def _class_styles(classes: IndicesByClass) -> dict[str, LineStyle]:
    styles = line_styles([name for name in classes if name != BONA_FIDE])
    styles[BONA_FIDE] = {"color": "k", "lw": 2.2}
    return styles


def _curves_figure(explanation: Explanation, classes: IndicesByClass) -> Figure:
    """Draw each class's mean curve, over a band that holds most of the bona fide curves."""
    curves = explanation.values  # (samples, points)
    x = np.arange(1, curves.shape[1] + 1)
    styles = _class_styles(classes)

    figure = Figure((9, 4.8), layout="constrained")
    axes = figure.add_subplot()
    if BONA_FIDE in classes:
        low, high = np.percentile(curves[classes[BONA_FIDE]], [10, 90], axis=0)
        axes.fill_between(x, low, high, color="0.88")
    lines = {}
    for name, indices in classes.items():
        (lines[name],) = axes.plot(x, curves[indices].mean(axis=0), **styles[name])
    axis_labels = dict(zip(["xlabel", "ylabel"], explanation.labels, strict=False))
    axes.set(**axis_labels)
    axes.set_title("Each class's mean. Grey: the middle 80% of the bona fide samples.", size=9)
    add_legend(figure, lines)
    return figure


def _values_figure(explanation: Explanation, classes: IndicesByClass) -> Figure:
    """Draw a panel for each of the explanation's values, with a row of dots for each class."""
    values = explanation.values  # (samples, values per sample)
    titles = list(explanation.labels)
    styles = _class_styles(classes)

    figure = Figure((9, 4.8), layout="constrained")
    panels = figure.subplots(1, values.shape[1], sharey=True, squeeze=False)[0]
    for column, axes in enumerate(panels):
        for row, (name, indices) in enumerate(classes.items()):
            y = [row] * len(indices)
            axes.plot(values[indices, column], y, "o", ms=4, alpha=0.5, color=styles[name]["color"])
        axes.set(title=titles[column] if titles else "", ylim=(len(classes) - 0.5, -0.5))
        axes.set_yticks(range(len(classes)), list(classes))
    return figure


def _heat_maps_figure(explanation: Explanation, images: Pixels, classes: IndicesByClass) -> Figure:
    """Draw the maps of a few samples of each class, all on one colour scale."""
    maps_per_class = max(MIN_MAPS_PER_CLASS, GRID_COLUMNS // len(classes))
    captions, chosen = [], []
    for name, indices in classes.items():
        for index in indices[:maps_per_class]:
            captions.append(name)
            chosen.append(index)
    heat_maps = explanation.values[chosen]
    colour_scale = _colour_scale(heat_maps)
    is_overlay = explanation.kind == "overlay"
    unit_square = (0, 1, 0, 1)  # a map is stretched over its image, whatever its resolution

    figure, panels = _image_grid(captions)
    for axes, index, heat_map in zip(panels, chosen, heat_maps, strict=True):
        if is_overlay:
            axes.imshow(images[index].mean(axis=2), "gray", vmin=0, vmax=255, extent=unit_square)
        drawn_map = axes.imshow(
            heat_map,
            **colour_scale,
            alpha=0.55 if is_overlay else 1,
            extent=unit_square,
            interpolation="bilinear",
        )
    figure.colorbar(drawn_map, ax=panels, shrink=0.7, aspect=30, pad=0.01)
    return figure


def _colour_scale(heat_maps: NDArray[Any]) -> dict[str, Any]:
    """Return `imshow` arguments for a scale that starts at 0, or is centred on 0 if need be."""
    # A percentile, so that a few extreme pixels do not wash out the rest.
    limit = float(np.percentile(np.abs(heat_maps), 99.5)) or 1
    if heat_maps.min() < 0:
        return {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    return {"cmap": "inferno", "vmin": 0, "vmax": limit}


def _image_grid(captions: Sequence[str], images_per_panel: int = 1) -> tuple[Figure, list[Axes]]:
    """Return a figure with an empty panel below each caption, and those panels."""
    columns = GRID_COLUMNS // images_per_panel
    rows = math.ceil(len(captions) / columns)
    caption_lines = max(caption.count("\n") for caption in captions) + 1
    row_inches = 1.35 + 0.15 * caption_lines
    figure = Figure((1.45 * GRID_COLUMNS, row_inches * rows + 0.4), layout="constrained")
    panels = []
    for number, caption in enumerate(captions, start=1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title(caption, size=8)
        axes.set_axis_off()
        panels.append(axes)
    return figure, panels
