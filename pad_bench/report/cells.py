"""Tidy rows as the text of table cells."""

import math
import re
from typing import Any

import pandas as pd

from pad_bench.data.words import RESERVED
from pad_bench.splits.protocol import AS_DISTRIBUTED

Row = dict[Any, Any]
WEAK, UNDER_RESOLVED = "*", "!"


class Sheet:
    """One test set's rows, to look up and print. It remembers which marks it has printed."""

    def __init__(self, rows: pd.DataFrame, digits: int, *, morphs: bool) -> None:
        self.digits, self.morphs = digits, morphs
        self.marks: set[str] = set()
        self._rows = {
            (row["fold"], row["group"], row["attack"], row["metric"]): row
            for row in rows.to_dict("records")
        }

    def row(self, fold: str, attack: str, metric: str, group: str = "") -> Row | None:
        return self._rows.get((fold, group, attack, metric))

    def species(self, fold: str) -> list[str]:
        names = {attack for of, group, attack, _ in self._rows if of == fold and not group}
        return sorted(names - RESERVED)

    def groups(self) -> list[str]:
        return list(dict.fromkeys(group for _, group, _, _ in self._rows if group))

    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for *_, metric in self._rows))

    def term(self, text: str) -> str:
        """ISO/IEC 20059 calls a morph's APCER MACER."""
        return text.replace("APCER", "MACER") if self.morphs else text

    def title(self, metric: str) -> str:
        """`bpcer@apcer-pooled=5` as `BPCER at pooled APCER 5%`."""
        text = re.sub(r"apcer-pooled", "pooled apcer", metric).replace("@", " at ")
        text = re.sub(r"\b([ab]pcer|acer|hter|auc|[ab]pnrr)\b", lambda m: m[0].upper(), text)
        return self.term(re.sub(r"=(.*)", r" \1%", {"eer": "D-EER"}.get(text, text)))

    def percent(self, fraction: float, sign: str = "") -> str:
        if math.isnan(fraction):
            return "n/a"
        return f"{100 * fraction:{sign if fraction else ''}z.{self.digits}f}"

    def value(self, row: Row | None) -> str:
        if row is None:
            return "-"
        return self._mark(UNDER_RESOLVED, row.get("under_resolved")) + self.percent(row["value"])

    def interval(self, row: Row | None, sign: str = "") -> str:
        if row is None or math.isnan(row["low"]):
            return "-"
        low, high = (self.percent(row[end], sign) for end in ("low", "high"))
        return f"{self._mark(WEAK, row['weak'])}{low} to {high}"

    def legend(self) -> list[str]:
        meanings = {
            WEAK: "A weak interval: it rests on few subjects or errors, and may be too narrow.",
            UNDER_RESOLVED: "Too few samples to resolve that budget: one error would exceed it.",
        }
        return [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in self.marks]

    def _mark(self, mark: str, applies: object) -> str:
        if not applies:
            return ""
        self.marks.add(mark)
        return mark


def by_test_set(rows: pd.DataFrame, *, as_distributed: bool = False) -> pd.DataFrame:
    """Rows of one test set per species, as if of one set whose species have those sets' names."""
    rows = rows[rows["test_set"].str.endswith(AS_DISTRIBUTED) == as_distributed]
    rows = rows[rows["attack"].isin(["all", "mean"])]
    return rows.assign(attack=rows["test_set"].str.removesuffix(AS_DISTRIBUTED))


def ratio(part: Any, whole: Any) -> str:
    return "" if pd.isna(part) else f"{part}/{whole}"
