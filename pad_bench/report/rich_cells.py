"""Table cells that carry more than their text. A web page sorts, draws or links them.

Each is a `str`, so every other format simply prints it.
"""

from collections.abc import Sequence
from typing import Self

SHADE_COUNT = 10
"""The number of a heat map's colours, which padbench.css defines as `.shade-0` to `.shade-9`."""


class Quantity(str):
    """A cell such as `17 min`, whose text would sort wrongly."""

    number: float

    @classmethod
    def of(cls, text: str, number: float) -> Self:
        cell = cls(text)
        cell.number = number
        return cell


class IntervalCell(str):
    """An interval with its estimate, all in percent."""

    value: float
    low: float
    high: float
    is_weak: bool

    @classmethod
    def of(cls, text: str, value: float, low: float, high: float, *, is_weak: bool = False) -> Self:
        """Make a cell from the text and from three fractions."""
        cell = cls(text)
        cell.value, cell.low, cell.high, cell.is_weak = 100 * value, 100 * low, 100 * high, is_weak
        return cell


class CountCell(str):
    """Errors out of a total, as in `3 of 40`, or for several seeds `3, 5, 2 of 40`."""

    counts: Sequence[tuple[int, int]]

    @classmethod
    def of(cls, counts: Sequence[tuple[int, int]]) -> Self:
        if len({total for _, total in counts}) == 1:
            text = f"{', '.join(str(errors) for errors, _ in counts)} of {counts[0][1]}"
        else:
            text = ", ".join(f"{errors} of {total}" for errors, total in counts)
        cell = cls(text)
        cell.counts = counts
        return cell


class Link(str):
    target: str

    @classmethod
    def of(cls, text: str, target: str) -> Self:
        link = cls(text)
        link.target = target
        return link


class Shaded(str):
    """A cell of a heat map."""

    shade: int

    @classmethod
    def of(cls, text: str, badness: float) -> Self:
        """`badness` runs from 0 for the lightest shade to 1 for the strongest."""
        cell = cls(text)
        cell.shade = max(0, min(SHADE_COUNT - 1, int(SHADE_COUNT * badness)))
        return cell
