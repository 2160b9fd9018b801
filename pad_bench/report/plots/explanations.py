"""The pictures of `padbench explain`. Some show faces, so none belongs in a results folder."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pad_bench.api import Explanation, Pixels, Sample
from pad_bench.inference.explaining import BONA_FIDE, Embedding, Evidence, WorstSamples
from pad_bench.report.plots.drawing import legend, looks

COLUMNS, EXAMPLES = 8, 2
Classes = Mapping[str, NDArray[np.intp]]
"""Each class's places among the images."""


def draw_evidence(evidence: Evidence) -> tuple[str, Figure]:
    """Draw one piece of evidence about a model, and return the picture with its title."""
    if isinstance(evidence, WorstSamples):
        captions = list(map(_caption, evidence.samples, evidence.scores))
        return "Worst scored", faces_figure(evidence.images, captions)
    if isinstance(evidence, Embedding):
        return "t-SNE", tsne_figure(evidence.features, evidence.groups)
    explanation = evidence.explanation
    return explanation.title, explanation_figure(explanation, evidence.images, evidence.classes)


def _caption(sample: Sample, score: float) -> str:
    name = sample.id if len(sample.id) <= 20 else f"…{sample.id[-19:]}"
    return f"{sample.species or BONA_FIDE}\nscore {score:.3g}\n{name}"


def tsne_figure(
    features: NDArray[Any], groups: Mapping[tuple[str, str], NDArray[np.intp]]
) -> Figure:
    """`groups` goes by `dev`, `seen` or `unseen`, and by class."""
    from sklearn.manifold import TSNE

    points = TSNE(perplexity=min(30, (len(features) - 1) / 3), random_state=0).fit_transform(
        features
    )
    figure = Figure((9, 6), layout="constrained")
    axes, handles = figure.add_subplot(), {}
    species = sorted({name for _, name in groups} - {BONA_FIDE})
    colours = {name: look["color"] for name, look in looks(species, 20).items()} | {BONA_FIDE: "k"}
    for (part, name), members in groups.items():
        style: dict[str, Any] = {"marker": "x" if part == "unseen" else "o", "ms": 4, "ls": ""}
        style |= {"color": colours[name], "mfc": "none" if part == "dev" else colours[name]}
        (line,) = axes.plot(*points[members].T, **style, alpha=0.8)
        if part != "dev" or ("seen", name) not in groups:
            handles[name if part == "seen" else f"{name}, {part}"] = line
    axes.set(
        xticks=[], yticks=[], xlabel="Open: dev set. Filled: test set. Crosses: unseen attacks."
    )
    legend(figure, handles)
    return figure


def explanation_figure(explanation: Explanation, images: Pixels, classes: Classes) -> Figure:
    if explanation.kind in ("overlay", "map"):
        return _maps(explanation, images, classes)
    values, labels = explanation.values, list(explanation.labels)
    styles = looks(list(classes.keys() - {BONA_FIDE})) | {BONA_FIDE: {"color": "k", "lw": 2.2}}
    figure = Figure((9, 4.8), layout="constrained")
    if explanation.kind == "curve":
        axes, steps = figure.add_subplot(), np.arange(1, values.shape[1] + 1)
        if BONA_FIDE in classes:
            axes.fill_between(
                steps, *np.percentile(values[classes[BONA_FIDE]], [10, 90], 0), color="0.88"
            )
        lines = {n: axes.plot(steps, values[m].mean(0), **styles[n])[0] for n, m in classes.items()}
        axes.set(**dict(zip(["xlabel", "ylabel"], labels, strict=False)))
        axes.set_title("Each class's mean. Grey: the middle 80% of the bona fide samples.", size=9)
        legend(figure, lines)
        return figure
    panels = figure.subplots(1, values.shape[1], sharey=True, squeeze=False)[0]
    for column, axes in enumerate(panels):
        for row, (name, members) in enumerate(classes.items()):
            axes.plot(
                values[members, column],
                [row] * len(members),
                "o",
                ms=4,
                alpha=0.5,
                color=styles[name]["color"],
            )
        axes.set(title=labels[column] if labels else "", ylim=(len(classes) - 0.5, -0.5))
        axes.set_yticks(range(len(classes)), list(classes))
    return figure


def _maps(explanation: Explanation, images: Pixels, classes: Classes) -> Figure:
    """A few of each class, on one colour scale."""
    count = max(EXAMPLES, COLUMNS // len(classes))
    shown = [(name, index) for name, members in classes.items() for index in members[:count]]
    values = explanation.values[[index for _, index in shown]]
    top = float(np.percentile(np.abs(values), 99.5)) or 1
    scale: dict[str, Any] = {"cmap": "inferno", "vmin": 0, "vmax": top}
    if values.min() < 0:
        scale |= {"cmap": "RdBu_r", "vmin": -top}
    figure, panels = _grid([name for name, _ in shown])
    for axes, (_, index), value in zip(panels, shown, values, strict=True):
        if explanation.kind == "overlay":
            axes.imshow(images[index].mean(2), "gray", vmin=0, vmax=255, extent=(0, 1, 0, 1))
        alpha = 0.55 if explanation.kind == "overlay" else 1
        drawn = axes.imshow(
            value, **scale, alpha=alpha, extent=(0, 1, 0, 1), interpolation="bilinear"
        )
    figure.colorbar(drawn, ax=panels, shrink=0.7, aspect=30, pad=0.01)
    return figure


def faces_figure(images: Pixels, captions: Sequence[str]) -> Figure:
    figure, panels = _grid(captions)
    for axes, image in zip(panels, images, strict=True):
        axes.imshow(image)
    return figure


def _grid(captions: Sequence[str]) -> tuple[Figure, list[Any]]:
    rows, lines = math.ceil(len(captions) / COLUMNS), max(text.count("\n") for text in captions) + 1
    figure = Figure((1.45 * COLUMNS, (1.35 + 0.15 * lines) * rows + 0.4), layout="constrained")
    panels = [figure.add_subplot(rows, COLUMNS, place + 1) for place in range(len(captions))]
    for axes, caption in zip(panels, captions, strict=True):
        axes.set_title(caption, size=8)
        axes.set_axis_off()
    return figure, panels
