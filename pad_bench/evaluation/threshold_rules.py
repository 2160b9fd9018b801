"""How the threshold is fixed before a test set is looked at."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pad_bench.api import UserError
from pad_bench.metrics import ScoreSet, Values, thresholds

BUDGETS = {
    "apcer": "accept at most {}% of any species",
    "apcer-pooled": "accept at most {}% of all attacks",
    "bpcer": "reject at most {}% of the bona fide samples",
}


@dataclass(frozen=True)
class ThresholdRule:
    kind: str
    """`eer`, `given`, or one of BUDGETS."""
    percent: str = ""
    given: float = math.nan
    """In padbench's polarity."""
    counts_non_responses: bool = True
    """False only for results of format 1, which keep the thresholds that they always had."""

    @property
    def name(self) -> str:
        if self.kind == "given":
            return "given"
        return f"dev-{self.kind}={self.percent}%" if self.percent else "dev-eer"

    def describe(self) -> str:
        if self.kind in BUDGETS:
            return f"fixed on the dev set, to {BUDGETS[self.kind].format(self.percent)} there"
        return "given" if self.kind == "given" else "fixed at the dev set's EER"

    def on(self, dev: ScoreSet) -> Values:
        """The threshold. A dev sample without a score counts as rejected, as in the headline."""
        if not self.counts_non_responses or dev.is_all_scored:
            return self._on_scores(dev)
        # If the non-responses alone use up the budget, the threshold must still reject them.
        classes = [dev.bona_fide] if self.kind == "bpcer" else [dev.bona_fide, dev.attacks]
        highest = thresholds.above_all(classes)
        return np.minimum(self._on_scores(dev.rejecting_non_responses()), highest)

    def is_under_resolved(self, dev: ScoreSet) -> bool:
        """Whether the dev set is so small that one error would exceed the budget."""
        tallies = {
            "bpcer": [dev.bona_fide],
            "apcer": list(dev.species.values()),
            "apcer-pooled": [dev.attacks],
        }
        sizes = [int(tally.presented[0]) for tally in tallies.get(self.kind, [])]
        return any(0 < budget(self.percent) * size < 1 for size in sizes)

    def _on_scores(self, dev: ScoreSet) -> Values:
        if self.kind == "eer":
            return thresholds.at_eer(dev)
        if self.kind == "bpcer":
            return thresholds.on_bona_fide(dev, budget(self.percent))
        return thresholds.at_apcer(dev, budget(self.percent), pooled=self.kind == "apcer-pooled")


PROTOCOL_RULES = {"dev-eer": ThresholdRule("eer"), "dev-bpcer": ThresholdRule("bpcer", "5")}


def parse_threshold(threshold: str | float, higher_means: str) -> ThresholdRule:
    """`eer`, a budget such as `apcer=5%`, or a number on the file's own scale."""
    kind, _, amount = str(threshold).lower().replace(" ", "").removeprefix("dev-").partition("=")
    if kind == "eer" and not amount:
        return ThresholdRule("eer")
    if kind in BUDGETS and amount:
        return ThresholdRule(kind, parse_percent(amount))
    try:
        given = float(str(threshold).replace(",", "."))
    except ValueError:
        given = math.nan
    if not math.isfinite(given):
        raise UserError(
            f"--threshold {threshold} is neither a number nor one of: eer, "
            f"{', '.join(f'{kind}=5%' for kind in BUDGETS)} (with any percentage)."
        )
    return ThresholdRule("given", given=convert_polarity(given, higher_means))


def convert_polarity(threshold: float, higher_means: str) -> float:
    """Convert a threshold from a file's polarity to padbench's, or back, with the same decisions.

    On either scale, a score that equals the threshold counts as high.
    """
    return threshold if higher_means == "attack" else float(np.nextafter(-threshold, np.inf))


def parse_percent(amount: str | float) -> str:
    """`5%` or `5` as `5`. A bare `0.05` could mean either, and is refused."""
    text = str(amount).replace(",", ".").replace(" ", "")
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", text) or float(text.rstrip("%")) > 100:
        raise UserError(f"{amount!r} is not a percentage from 0 to 100, such as 5%.")
    number = float(text.rstrip("%"))
    if 0 < number < 1 and not text.endswith("%"):
        raise UserError(f"Does {text} mean {text}% or {number * 100:g}%? Write it with the sign.")
    return np.format_float_positional(number, trim="-")


def budget(percent: str) -> Fraction:
    return Fraction(percent) / 100
