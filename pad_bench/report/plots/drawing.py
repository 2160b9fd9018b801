"""What all plots share. The same figures give the same bytes."""

from collections.abc import Mapping, Sequence
from itertools import cycle, product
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

STYLE: Any = {
    "text.parse_math": False,  # a species may have a $ in its name
    "svg.fonttype": "none",
    "svg.hashsalt": "padbench",
    "font.size": 9,
    "lines.linewidth": 1.2,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
UNDATED = {".svg": {"Date": None, "Creator": None}, ".pdf": {"CreationDate": None}, ".png": {}}
DET_TICKS = np.array([0.01, 0.1, 1, 2, 5, 10, 20, 40, 60, 80, 95])


def styled() -> Any:
    """Draw and save within this."""
    return matplotlib.rc_context(STYLE)


def save(figure: Figure, file: Path) -> None:
    for text in figure.findobj(Text):
        text.set_text(printable(text.get_text()))
    with atomically(file) as partial:
        figure.savefig(partial, dpi=150, metadata=UNDATED[file.suffix.lower()])


def looks(names: Sequence[str], colours: int = 10) -> dict[str, dict[str, Any]]:
    """A colour and a dash for each name, in sorted order."""
    palette = [matplotlib.colormaps["tab20"](i) for i in [*range(0, 20, 2), *range(1, 20, 2)]]
    pairs = cycle(product(["-", "--", ":", "-."], palette[:colours]))
    return {
        name: {"ls": ls, "color": c} for name, (ls, c) in zip(sorted(names), pairs, strict=False)
    }


def legend(figure: Figure, handles: Mapping[str, Any], **settings: Any) -> None:
    """With the labels given outright, as matplotlib drops any that starts with an underscore."""
    settings.setdefault("loc", "outside right center")
    figure.legend(handles.values(), handles, frameon=False, **settings)


def det_axes(axes: Axes, samples: int, apcer: str) -> Scores:
    """Lay out normal deviates, and return their limits. Rates below them are drawn on the axis."""
    one_error = 100 / max(samples, 99)
    ticks = DET_TICKS[max(0, int(np.searchsorted(DET_TICKS, one_error)) - 1) :]
    limits: Scores = ndtri(np.array([ticks[0], 98]) / 100)
    axes.plot(limits, limits, color="0.75", lw=0.8, zorder=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(ticks / 100), [f"≤{ticks[0]:g}", *(f"{tick:g}" for tick in ticks[1:])])
    wider = limits + np.array([-0.03, 0.03])
    axes.set(xlim=wider, ylim=wider, xlabel=f"{apcer} (%)", ylabel="BPCER (%)")
    axes.grid(color="0.9")
    return limits
