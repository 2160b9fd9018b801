"""The styles, legends, DET axes and file writing that all plots share.

The same results always give a plot file with the same bytes.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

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
    "pdf.fonttype": 42,  # TrueType, since publishers refuse the default Type 3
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
MAX_CURVES = 12
"""The most detectors in one plot. Each of them has a marker and a dash pattern of its own."""
MARKERS = "os^DvP<X>ph*"
DASH_PATTERNS = [
    (),
    (4, 1.5),
    (1, 1),
    (5, 1.2, 1, 1.2),
    (8, 2),
    (2, 2),
    (4, 1, 1, 1, 1, 1),
    (1, 2.5),
    (7, 1.2, 2.5, 1.2),
    (4, 4),
    (1, 1, 1, 3.5),
    (3, 1, 3, 3.5),
]
"""The lengths of the dashes and of the gaps between them, in line widths."""
COLOUR_COUNT = 10
MARKER_SPACING = 0.2
"""The distance between the markers on a line, as a share of the diagonal of the axes."""


def plot_style(font_points: int = 9) -> AbstractContextManager[None]:
    """Return a context with padbench's matplotlib settings. Draw and save a figure inside it."""
    return matplotlib.rc_context(RC_PARAMS | {"font.size": font_points})


def spell_out_control_characters(figure: Figure) -> None:
    for text in figure.findobj(Text):
        text.set_text(printable(text.get_text()))


def save_figure(figure: Figure, file: Path, dpi: int = 150) -> None:
    """Write a figure in the format of the file's suffix."""
    spell_out_control_characters(figure)
    with atomically(file) as partial:
        figure.savefig(partial, dpi=dpi, metadata=METADATA_BY_SUFFIX[file.suffix.lower()])


def line_styles(names: Sequence[str], colour_count: int = COLOUR_COUNT) -> dict[str, LineStyle]:
    """Give each name, in sorted order, a colour, a dash pattern and a marker.

    The lines can then be told apart in grey print, and by readers who confuse colours.
    """
    # tab20 alternates between dark and light shades. The ten dark ones are used first.
    tab20 = matplotlib.colormaps["tab20"]
    palette = [tab20(index) for index in [*range(0, 20, 2), *range(1, 20, 2)]]
    styles = {}
    for index, name in enumerate(sorted(names)):
        laps, position = divmod(index, MAX_CURVES)
        # Lines often run together, so each starts its markers at another distance.
        first_marker = MARKER_SPACING * (5 * position % MAX_CURVES + 0.5) / MAX_CURVES
        styles[name] = {
            "color": palette[index % colour_count],
            "ls": (0, DASH_PATTERNS[position]),
            "marker": MARKERS[(position + laps) % MAX_CURVES],
            "markevery": (first_marker, MARKER_SPACING),
            "markersize": 4,
            "markerfacecolor": "white",
            "markeredgewidth": 0.8,
        }
    return styles


def add_legend(figure: Figure, artists: Mapping[str, Any]) -> None:
    """Add a legend that labels each artist with its key.

    The labels are passed explicitly, because matplotlib would skip an artist whose own label
    starts with an underscore.
    """
    figure.legend(
        artists.values(), artists.keys(), frameon=False, loc="outside right center", handlelength=4
    )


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
