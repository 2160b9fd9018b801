"""Parses scores from text that may have decimal points or decimal commas."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pad_bench.api import Scores
from pad_bench.tabular.vocabulary import PLACEHOLDERS, BadCell

THOUSANDS_OR_DECIMALS = re.compile(r"\n([+-]?[1-9]\d{0,2}[.,]\d{3})(?=\n)")
"""A line such as `1,234` or `1.234`, whose mark may separate either thousands or decimals."""


def parse_score(cell: str) -> float:
    """Return the score in a cell, or NaN for a non-response such as an empty cell or `n/a`."""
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
    """Return whether a cell is meant as a score, even if it is an invalid one such as `inf`."""
    try:
        parse_score(cell)
    except BadCell as error:
        is_other_text = isinstance(error.__cause__, ValueError)
        return not is_other_text
    return True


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
