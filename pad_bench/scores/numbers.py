"""Parses scores from text that may have decimal points or decimal commas."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pad_bench.api import Scores
from pad_bench.tabular.vocabulary import PLACEHOLDERS, BadCell, folded

THOUSANDS_OR_DECIMALS = re.compile(r"\n([+-]?[1-9]\d{0,2}[.,]\d{3})(?=\n)")
"""A line such as `1,234` or `1.234`, whose mark may separate either thousands or decimals."""


def parse_score(cell: str) -> float:
    """Return the score in a cell, or NaN for a non-response such as an empty cell or `n/a`."""
    if cell.lower() in PLACEHOLDERS:
        return math.nan
    score = _as_float(cell)
    if score is None:
        raise BadCell(
            f"the score {cell!r} is not a number. If it means that there is none, leave it empty "
            "or declare it with --no-response."
        )
    if math.isinf(score):
        raise BadCell(
            f"the score {cell!r} is infinite. Write a number, or declare it with --no-response."
        )
    return score


def is_score(cell: str) -> bool:
    """Return whether a cell is meant as a score, even if it is an invalid one such as `inf`."""
    return cell.lower() in PLACEHOLDERS or _as_float(cell) is not None


def _as_float(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


@dataclass(frozen=True)
class FailureCodes:
    """The values that a system writes in place of a score when it has none: `--no-response`.

    A number matches by value, so `-1` matches `-1.000`. A word matches in any letter case.
    """

    numbers: frozenset[float] = frozenset()
    words: frozenset[str] = frozenset()

    @classmethod
    def of(cls, values: Iterable[str | float]) -> "FailureCodes":
        numbers = {str(value): _as_float(str(value)) for value in values}
        return cls(
            frozenset(number for number in numbers.values() if number is not None),
            frozenset(folded(text) for text, number in numbers.items() if number is None),
        )

    def __contains__(self, cell: str) -> bool:
        number = _as_float(cell)
        return folded(cell) in self.words if number is None else number in self.numbers

    def emptied(self, cells: Sequence[str]) -> Sequence[str]:
        """Return the cells with an empty one in place of each failure code."""
        if not self.numbers and not self.words:
            return cells
        return ["" if cell in self else cell for cell in cells]


class ScoreCell(NamedTuple):
    """The text of one score, with the number of its line."""

    line: int
    text: str


class ScoreParser:
    """Parses one file's scores batch by batch, and collects evidence of its decimal mark.

    Every comma and point is parsed as a decimal mark. After the last batch, `first_ambiguous_cell`
    says whether that may have misread a thousands separator.
    """

    def __init__(self) -> None:
        self._decimal_marks: set[str] = set()
        """The marks (`,` or `.`) that were seen where they cannot separate thousands."""
        self._first_ambiguous: dict[str, ScoreCell] = {}
        """The first cell in which a mark could also separate thousands, by the mark."""

    def parse(self, lines: Sequence[int], cells: Sequence[str]) -> Scores:
        """Return the scores of one batch. `lines` has the line number of each cell."""
        self._record_marks(lines, cells)
        # Most batches hold only plain, finite numbers, which `float` parses much faster.
        try:
            scores = np.fromiter(map(float, cells), np.float64, len(cells))
            if not np.isinf(scores).any():
                return scores
        except ValueError:
            pass
        return np.fromiter(map(parse_score, cells), np.float64, len(cells))

    def _record_marks(self, lines: Sequence[int], cells: Sequence[str]) -> None:
        # One search through the joined text is much faster than one for each cell.
        text = "\n" + "\n".join(cells) + "\n"
        ambiguous_cells = THOUSANDS_OR_DECIMALS.findall(text)
        for mark in ",.":
            ambiguous = [cell for cell in ambiguous_cells if mark in cell]
            if text.count(mark) > len(ambiguous):
                self._decimal_marks.add(mark)
            if ambiguous and mark not in self._first_ambiguous and ambiguous[0] in cells:
                first = ambiguous[0]
                self._first_ambiguous[mark] = ScoreCell(lines[cells.index(first)], first)

    def first_ambiguous_cell(self, *, uses_semicolons: bool) -> ScoreCell | None:
        """Return the first score whose mark may separate thousands, or None if there is none.

        In a file with decimal commas, that is a score such as `1.234`. In any other file, it is a
        score such as `1,234`. Semicolons between the columns are a sign of decimal commas.
        """
        marks = self._decimal_marks | self._first_ambiguous.keys()
        has_decimal_commas = "," in self._decimal_marks or (uses_semicolons and marks == {","})
        return self._first_ambiguous.get("." if has_decimal_commas else ",")
