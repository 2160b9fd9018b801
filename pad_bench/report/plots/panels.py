"""Draws plots of one panel with the legend below, which fit a paper's column and a phone."""

import io
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pad_bench.console import printable
from pad_bench.report.plots.drawing import (
    METADATA_BY_SUFFIX,
    plot_style,
    spell_out_control_characters,
)
from pad_bench.report.text.notes import plot_title_suffix

PANEL_INCHES = 3.4
"""The width of one column of a two-column paper."""
FONT_POINTS = 8
LINE_INCHES = 1.25 * FONT_POINTS / 72
"""The height of one line of text."""
TITLE_WIDTH = 44
LEGEND_SHAPES = [(2, 30), (1, 44), (1, 32), (1, 20)]
"""The legend's columns below one panel and its characters in a line, in the order to try them."""

Legend = Mapping[str, Any]
"""The artists of a legend by their labels."""


class Panel(NamedTuple):
    """A plot that has yet to be drawn."""

    title: str
    draw: Callable[[Axes], Legend]
    height_inches: float = 2.3
    """The height without the title and the legend."""


def panel_as_svg(panel: Panel, subject: str, warnings: Sequence[str]) -> str:
    """Draw a panel whose title names its subject and warnings, so that it can be used alone."""
    title = [panel.title, subject + plot_title_suffix(False, warnings)]
    lines = [part for line in title for part in textwrap.wrap(printable(line), TITLE_WIDTH)]
    with plot_style(FONT_POINTS):
        figure = Figure(layout="constrained")
        legend_inches = add_legend_below(figure, panel.draw(figure.add_subplot()))
        figure.suptitle("\n".join(lines), fontsize=FONT_POINTS)
        height = panel.height_inches + len(lines) * LINE_INCHES + legend_inches
        figure.set_size_inches(PANEL_INCHES, height)
        spell_out_control_characters(figure)
        svg = io.StringIO()
        metadata = {**METADATA_BY_SUFFIX[".svg"], "Title": printable(": ".join(title))}
        figure.savefig(svg, format="svg", metadata=metadata)
    return svg.getvalue()


def add_legend_below(figure: Figure, artists: Legend, panel_columns: int = 1) -> float:
    """Add the legend below the panels, and return the height that it needs in inches."""
    for columns, width in LEGEND_SHAPES:
        figure.legends.clear()
        legend = figure.legend(
            artists.values(),
            [textwrap.fill(printable(label), width) for label in artists],
            loc="outside lower center",
            ncols=columns * panel_columns,
            frameon=False,
            handlelength=4,  # long enough to show a dash pattern on both sides of the marker
            labelspacing=0.3,
            columnspacing=1,
        )
        box = legend.get_window_extent()
        if box.width / figure.dpi < panel_columns * PANEL_INCHES - 0.1:
            break
    return box.height / figure.dpi
