"""The rules that fix a threshold without looking at the test set, and the parsing of them."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pad_bench.api import UserError
from pad_bench.metrics import thresholds
from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Values

BUDGET_DESCRIPTIONS = {
    "apcer": "accept at most {}% of any species",
    "apcer-pooled": "accept at most {}% of all attacks",
    "bpcer": "reject at most {}% of the bona fide samples",
}
"""The metrics that a rule can set an error budget for, each with the aim of such a rule."""
DEFAULT_BPCER_PERCENT = "5"
"""The budget of the rule `dev-bpcer`, if it names none."""


@dataclass(frozen=True)
class ThresholdRule:
    """Fixes the threshold at the dev set's EER, by an error budget there, or at a given number."""

    kind: str
    """`eer`, `given`, or the metric that has the budget: `apcer`, `apcer-pooled` or `bpcer`."""
    percent: str = ""
    """The budget in percent, such as `5`. It is text so that it stays exact. Empty without one."""
    given: float = 0.0
    """The threshold of a `given` rule, in padbench's polarity. Other rules do not use it.

    It is not NaN for those, because from Python 3.13 two such rules would then never be equal.
    """
    counts_non_responses: bool = True
    """True if a dev sample without a score counts as rejected, as it does in the headline.

    This is False only for results in format 1, which keep the thresholds that they always had.
    """
    origin: str = ""
    """How a `given` threshold was once chosen, if that is known, in the words of `describe`."""

    @property
    def name(self) -> str:
        """The name of the rule in the output, such as `dev-bpcer=5%`."""
        if self.kind == "given":
            return "given"
        return f"dev-{self.kind}={self.percent}%" if self.percent else "dev-eer"

    @property
    def needs_attacks(self) -> bool:
        """True if the dev set must have attacks. Every dev rule needs bona fide samples."""
        return self.kind not in ("bpcer", "given")

    def describe(self) -> str:
        """Return a phrase that completes the sentence "The threshold is ..."."""
        if self.kind in BUDGET_DESCRIPTIONS:
            aim = BUDGET_DESCRIPTIONS[self.kind].format(self.percent)
            return f"fixed on the dev set, to {aim} there"
        if self.kind == "given":
            return self.origin or "given"
        return "fixed at the dev set's EER"

    def threshold_on(self, dev: ScoreSet) -> Values:
        """Return the threshold in each resample of the dev set. The rule must not be `given`."""
        if not self.counts_non_responses or dev.is_all_scored:
            return self._threshold_on_scores(dev)
        # Non-responses enter as the highest possible scores. If they alone use up the budget, the
        # rule would move the threshold up to them, so it is capped just above the real scores.
        classes = [dev.bona_fide] if self.kind == "bpcer" else [dev.bona_fide, dev.attacks]
        cap = thresholds.above_all(classes)
        return np.minimum(self._threshold_on_scores(dev.rejecting_non_responses()), cap)

    def is_under_resolved(self, dev: ScoreSet) -> bool:
        """Return whether the dev set is so small that a single error would exceed the budget."""
        tallies_by_kind = {
            "bpcer": [dev.bona_fide],
            "apcer": list(dev.species.values()),
            "apcer-pooled": [dev.attacks],
        }
        sizes = [int(tally.presented_count[0]) for tally in tallies_by_kind.get(self.kind, [])]
        return any(0 < percent_to_fraction(self.percent) * size < 1 for size in sizes)

    def _threshold_on_scores(self, dev: ScoreSet) -> Values:
        """Return the threshold in each resample, ignoring the samples that have no score."""
        if self.kind == "eer":
            return thresholds.at_eer(dev)
        if self.kind == "bpcer":
            return thresholds.lowest_within_bpcer(dev, percent_to_fraction(self.percent))
        return thresholds.at_apcer(
            dev, percent_to_fraction(self.percent), pooled=self.kind == "apcer-pooled"
        )


def parse_threshold(threshold: str | float, higher_means: str) -> ThresholdRule:
    """Return the rule for a `--threshold`: `eer`, a budget such as `apcer=5%`, or a number.

    A number is on the score file's own scale, whose polarity `higher_means` gives.
    """
    text = str(threshold).lower().replace(" ", "").removeprefix("dev-")
    kind, _, amount = text.partition("=")
    if kind == "eer" and not amount:
        return ThresholdRule("eer")
    if text == "bpcer":
        return ThresholdRule("bpcer", DEFAULT_BPCER_PERCENT)
    if kind in BUDGET_DESCRIPTIONS and amount:
        return ThresholdRule(kind, parse_percent(amount))
    try:
        given = float(str(threshold).replace(",", "."))
    except ValueError:
        given = math.nan
    if not math.isfinite(given):
        examples = ", ".join(f"{metric}=5%" for metric in BUDGET_DESCRIPTIONS)
        raise UserError(
            f"The threshold {threshold} is neither a number nor one of: eer, "
            f"{examples} (with any percentage)."
        )
    return ThresholdRule("given", given=convert_polarity(given, higher_means))


def convert_polarity(threshold: float, higher_means: str) -> float:
    """Convert a threshold from a file's polarity to padbench's, or back, with the same decisions.

    On either scale, a score that equals the threshold counts as high. Negating alone would put such
    a score in the other class, so the negated threshold also moves up to the next float.
    """
    return threshold if higher_means == "attack" else float(np.nextafter(-threshold, np.inf))


def parse_percent(amount: str | float) -> str:
    """Return a percentage as plain digits: `5%`, `5` and `5.0` all give `5`.

    Refuse a number such as `0.05` without a percent sign, since it could mean 0.05% or 5%.
    """
    text = str(amount).replace(",", ".").replace(" ", "")
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", text) or float(text.rstrip("%")) > 100:
        raise UserError(f"{amount!r} is not a percentage from 0 to 100, such as 5%.")
    number = float(text.rstrip("%"))
    if 0 < number < 1 and not text.endswith("%"):
        raise UserError(f"Does {text} mean {text}% or {number * 100:g}%? Write it with the sign.")
    return np.format_float_positional(number, trim="-")


def percent_to_fraction(percent: str) -> Fraction:
    """Return a percentage as an exact fraction: `5` gives 1/20."""
    return Fraction(percent) / 100
