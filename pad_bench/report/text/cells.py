"""Tidy rows as the text of table cells."""

import math
import re
from typing import Any

import pandas as pd

from pad_bench.evaluation.estimate_table import Row

WEAK, UNDER_RESOLVED = "*", "!"


class CellFormatter:
    """Writes figures as text. It remembers which marks it has printed, for its legend."""

    def __init__(self, digits: int, *, morphs: bool) -> None:
        self.digits, self.morphs = digits, morphs
        self.marks: set[str] = set()

    def term(self, text: str) -> str:
        """ISO/IEC 20059 calls a morph's APCER MACER."""
        return text.replace("APCER", "MACER") if self.morphs else text

    def title(self, metric: str) -> str:
        """`bpcer@apcer-pooled=5` as `BPCER at pooled APCER 5%`."""
        text = re.sub(r"apcer-pooled", "pooled apcer", metric).replace("@", " at ")
        text = text.replace("-dev-eer", " at dev EER")
        text = re.sub(r"\b([ab]pcer|acer|hter|auc|[ab]pnrr)\b", lambda m: m[0].upper(), text)
        return self.term(re.sub(r"=(.*)", r" \1%", {"eer": "EER"}.get(text, text)))

    def percent(self, fraction: float, sign: str = "") -> str:
        if math.isnan(fraction):
            return "n/a"
        return f"{100 * fraction:{sign if fraction else ''}z.{self.digits}f}"

    def value(self, row: Row | None, column: str = "value") -> str:
        if row is None:
            return "-"
        return self._mark(UNDER_RESOLVED, row.get("under_resolved")) + self.percent(row[column])

    def interval(self, row: Row | None, sign: str = "") -> str:
        if row is None or math.isnan(row["low"]):
            return "-"
        low, high = (self.percent(row[end], sign) for end in ("low", "high"))
        return f"{self._mark(WEAK, row['weak'])}{low} to {high}"

    def short_interval(self, row: Row | None) -> str:
        return self.interval(row).replace(" to ", "-")

    def legend(self) -> list[str]:
        meanings = {
            WEAK: "A weak interval: it rests on few subjects or errors, so it is a rough guide.",
            UNDER_RESOLVED: "Too few samples to resolve that budget: one error would exceed it.",
        }
        return [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in self.marks]

    def _mark(self, mark: str, applies: object) -> str:
        if not applies:
            return ""
        self.marks.add(mark)
        return mark


def ratio(part: Any, whole: Any) -> str:
    return "" if pd.isna(part) else f"{part}/{whole}"
