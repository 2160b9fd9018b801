"""Turns a column of text into scores."""

import math
import re
from collections.abc import Sequence

import numpy as np

from pad_bench.api import Scores
from pad_bench.tabular.vocabulary import PLACEHOLDERS, BadCell

THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def parse_score(cell: str) -> float:
    """NaN for a non-response."""
    if cell.lower() in PLACEHOLDERS:
        return math.nan
    try:
        score = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError as error:
        raise BadCell(f"the score {cell!r} is not a number. Leave it empty for none.") from error
    if math.isinf(score):
        raise BadCell(f"the score {cell!r} is infinite. Write a number, or leave it empty.")
    return score


def is_score(cell: str) -> bool:
    """Whether the cell is meant as a score, be it a valid one or not."""
    try:
        parse_score(cell)
    except BadCell as error:
        return not isinstance(error.__cause__, ValueError)
    return True


class ScoreColumn:
    """Reads a file's scores batch by batch, and watches what its commas and points mean."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, bool], tuple[int, str]] = {}
        """The first line and cell with each mark, by whether it could also mark thousands."""

    def read(self, lines: Sequence[int], cells: Sequence[str]) -> Scores:
        try:
            scores = np.fromiter(map(float, cells), np.float64, len(cells))
            if not np.isinf(scores).any():
                return scores
        except ValueError:
            pass
        if "," in "".join(cells):
            for line, cell in zip(lines, cells, strict=True):
                for mark in {",", "."}.intersection(cell):
                    self._first.setdefault((mark, bool(THOUSANDS.fullmatch(cell))), (line, cell))
        return np.fromiter(map(parse_score, cells), np.float64, len(cells))

    def ambiguous(self, semicolons: bool) -> tuple[int, str] | None:
        """A line and cell whose mark the other cells do not show to be a decimal one."""
        marks = {mark for mark, _ in self._first}
        if (",", False) in self._first or (semicolons and marks == {","}):
            return self._first.get((".", True))
        return self._first.get((",", True))
