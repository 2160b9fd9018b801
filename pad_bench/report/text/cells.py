"""Formats the values in tidy rows as the text of table cells."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pad_bench.evaluation.estimate_table import Row
from pad_bench.report.page import Best, MarkMeaning
from pad_bench.report.rich_cells import CountCell, IntervalCell

WEAK_MARK = "*"
UNDER_RESOLVED_MARK = "!"
TUNED_ON_TEST_MARK = "†"
MARK_MEANINGS = {
    TUNED_ON_TEST_MARK: "Tuned on the test set, and so optimistic.",
    WEAK_MARK: "A weak interval: it rests on few subjects or errors, so it is a rough guide.",
    UNDER_RESOLVED_MARK: "Too few samples to resolve that budget: one error would exceed it.",
}


class CellFormatter:
    """Formats estimates in percent, with a mark before those that need caution.

    A formatter remembers which marks it has used, so that `legend` explains only those. Use one
    formatter for a whole page, and call `legend` after the cells have been formatted.
    """

    def __init__(self, digits: int, *, morphs: bool) -> None:
        """Set the number of decimal places, and whether the attacks are morphs."""
        self._digits = digits
        self.morphs = morphs
        self._used_marks: set[str] = set()

    def with_digits(self, digits: int) -> "CellFormatter":
        """Return a formatter with another precision, whose marks this one's legend explains too."""
        other = CellFormatter(digits, morphs=self.morphs)
        other._used_marks = self._used_marks
        return other

    def adapt_to_morphs(self, text: str) -> str:
        """Replace APCER by MACER if the attacks are morphs, as ISO/IEC 20059 does."""
        return text.replace("APCER", "MACER") if self.morphs else text

    def metric_title(self, metric: str) -> str:
        """Return a metric's name for people.

        For example, `bpcer@apcer-pooled=5` becomes `BPCER at pooled APCER 5%`.
        """
        if metric == "eer":
            return "EER"
        text = metric.replace("apcer-pooled", "pooled apcer")
        text = text.replace("@", " at ")
        text = text.replace("-dev-eer", " at dev EER")
        text = re.sub(r"\b([ab]pcer|acer|hter|auc|[ab]pnrr)\b", lambda word: word[0].upper(), text)
        text = re.sub(r"=(.*)", r" \1%", text)
        return self.adapt_to_morphs(text)

    def percent(self, fraction: float, *, signed: bool = False) -> str:
        """Format a fraction in percent, without the % sign. `signed` adds + to positive values."""
        if math.isnan(fraction):
            return "n/a"
        sign = "+" if signed and fraction != 0 else ""
        return f"{100 * fraction:{sign}z.{self._digits}f}"  # z turns -0.0 into 0.0

    def value(self, row: Row | None, column: str = "value") -> str:
        """Format a row's value, marked if its budget is under-resolved. No row gives a dash."""
        if row is None:
            return "-"
        text = self.percent(row[column])
        return self._marked(UNDER_RESOLVED_MARK, text) if row.get("under_resolved") else text

    def interval(self, row: Row | None, *, signed: bool = False) -> str:
        """Format a row's interval as `1.0 to 2.5`, marked if it is weak, or a dash if absent."""
        if row is None or math.isnan(row["low"]):
            return "-"
        low = self.percent(row["low"], signed=signed)
        high = self.percent(row["high"], signed=signed)
        text = f"{low} to {high}"
        if row["weak"]:
            text = self._marked(WEAK_MARK, text)
        return IntervalCell.of(text, row["value"], row["low"], row["high"], is_weak=row["weak"])

    def short_interval(self, row: Row | None) -> str:
        """Format a row's interval as `1.0-2.5`, for a narrow column."""
        cell = self.interval(row)
        if not isinstance(cell, IntervalCell):
            return cell
        short = IntervalCell(cell.replace(" to ", "-"))
        vars(short).update(vars(cell))
        return short

    def tuned_on_test(self, title: str) -> str:
        """Mark the title of a metric whose threshold is chosen on the test scores."""
        self._used_marks.add(TUNED_ON_TEST_MARK)
        return title + TUNED_ON_TEST_MARK

    def legend(self) -> list[str]:
        """Return a line of explanation for each mark that has been used so far."""
        return [
            MarkMeaning.of(mark, f"{mark} {meaning}")
            for mark, meaning in MARK_MEANINGS.items()
            if mark in self._used_marks
        ]

    def worst_attacks(
        self, values: Mapping[str, float], *, higher_is_better: bool = False
    ) -> tuple[list[str], float]:
        """Return the worst of some attacks' values, with all attacks whose value prints like it."""
        worst = min(values.values()) if higher_is_better else max(values.values())
        text = self.percent(worst)
        return [attack for attack, value in values.items() if self.percent(value) == text], worst

    def _marked(self, mark: str, text: str) -> str:
        self._used_marks.add(mark)
        return mark + text


def mark_best(cells: Sequence[str], *, higher_is_better: bool) -> list[str]:
    """Return the cells of competing values, with the best as `Best`. A lone value is not marked.

    Values are compared as they are printed, so all that look equal to the best one are marked.
    """
    values = {
        cell: float(number[0]) for cell in cells if (number := re.search(r"-?\d[\d.]*", cell))
    }
    if sum(cell in values for cell in cells) < 2:
        return list(cells)
    best = max(values.values()) if higher_is_better else min(values.values())
    return [Best(cell) if values.get(cell) == best else cell for cell in cells]


def count_out_of(count: Any, total: Any) -> str:
    """Format two counts as `3/40`. A missing count gives an empty cell."""
    if pd.isna(count):
        return ""
    cell = CountCell(f"{count}/{total}")
    cell.counts = [(count, total)]
    return cell
