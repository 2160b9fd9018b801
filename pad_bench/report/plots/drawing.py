"""The styles, legends, DET axes and file writing that all plots share.

The same results always give a plot file with the same bytes.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import cycle, product
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.special import ndtri

from pad_bench.api import Scores
from pad_bench.console import printable
from pad_bench.storage import atomically

LineStyle = dict[str, Any]
"""Keyword arguments for matplotlib's `plot`, such as `color` and `ls`."""

RC_PARAMS: Any = {
    "text.parse_math": False,  # a species may have a $ in its name
    "svg.fonttype": "none",  # text stays text, and is not turned into outlines
    "svg.hashsalt": "padbench",  # otherwise the ids in an SVG file are random
    "font.size": 9,
    "lines.linewidth": 1.2,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
METADATA_BY_SUFFIX = {
    ".svg": {"Date": None, "Creator": None},
    ".pdf": {"CreationDate": None},
    ".png": {},
}
"""The metadata to leave out of each kind of file, because it would make equal plots differ."""
DET_TICK_PERCENTS = np.array([0.01, 0.1, 1, 2, 5, 10, 20, 40, 60, 80, 95])
MAX_DET_PERCENT = 98


def plot_style() -> AbstractContextManager[None]:
    """Return a context with padbench's matplotlib settings. Draw and save a figure inside it."""
    return matplotlib.rc_context(RC_PARAMS)


def save_figure(figure: Figure, file: Path) -> None:
    """Write a figure in the format of the file's suffix, with control characters spelled out."""
    for text in figure.findobj(Text):
        text.set_text(printable(text.get_text()))
    with atomically(file) as partial:
        figure.savefig(partial, dpi=150, metadata=METADATA_BY_SUFFIX[file.suffix.lower()])


def line_styles(names: Sequence[str], colour_count: int = 10) -> dict[str, LineStyle]:
    """Give each name, in sorted order, a colour. When those run out, the dash pattern changes."""
    # tab20 alternates between dark and light shades. The ten dark ones are used first.
    tab20 = matplotlib.colormaps["tab20"]
    palette = [tab20(index) for index in [*range(0, 20, 2), *range(1, 20, 2)]]
    combinations = cycle(product(["-", "--", ":", "-."], palette[:colour_count]))
    return {
        name: {"ls": dashes, "color": colour}
        for name, (dashes, colour) in zip(sorted(names), combinations, strict=False)
    }


def add_legend(
    figure: Figure,
    artists: Mapping[str, Any],
    loc: Literal["outside right center", "outside lower center"] = "outside right center",
    ncols: int = 1,
) -> None:
    """Add a legend that labels each artist with its key.

    The labels are passed explicitly, because matplotlib would skip an artist whose own label
    starts with an underscore.
    """
    figure.legend(artists.values(), artists.keys(), frameon=False, loc=loc, ncols=ncols)


def set_up_det_axes(axes: Axes, largest_class: int, apcer_name: str) -> Scores:
    """Prepare the axes of a DET plot, and return the lower and upper limit that both axes share.

    A DET plot draws a rate at its normal deviate, `ndtri(rate)`, and the limits are on that scale.
    Clip the deviates to them: a rate of 0, which is at minus infinity, is then drawn on the axis.

    `largest_class` is the number of samples in the larger class. The axes start at the last tick
    below the rate of a single error in that class.
    """
    one_error_percent = 100 / max(largest_class, 99)  # so the axes reach down to 1% at least
    first_tick = max(0, int(np.searchsorted(DET_TICK_PERCENTS, one_error_percent)) - 1)
    ticks = DET_TICK_PERCENTS[first_tick:]
    tick_labels = [f"{tick:g}" for tick in ticks]
    tick_labels[0] = f"≤{tick_labels[0]}"
    limits: Scores = ndtri(np.array([ticks[0], MAX_DET_PERCENT]) / 100)

    axes.plot(limits, limits, color="0.75", lw=0.8, zorder=1)  # the diagonal of equal errors
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(ticks / 100), tick_labels)
    padded = limits + np.array([-0.03, 0.03])
    axes.set(xlim=padded, ylim=padded, xlabel=f"{apcer_name} (%)", ylabel="BPCER (%)")
    axes.grid(color="0.9")
    return limits
