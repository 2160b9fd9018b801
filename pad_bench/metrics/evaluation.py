"""The types of a metric plugin's argument and of its result."""

from dataclasses import dataclass

from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Values


@dataclass(frozen=True)
class Evaluation:
    """The argument of a metric function: the scores to measure, and the thresholds for them."""

    test: ScoreSet
    """A whole test set, or one of its species together with all its bona fide samples."""
    threshold: Values
    """The threshold that was fixed beforehand, on the dev set or by the user, or else NaN."""
    dev_eer: Values
    """The dev set's EER threshold, or NaN if there is none."""


@dataclass(frozen=True)
class Point:
    """A metric's value together with its threshold, so that the error counts can be reported."""

    value: Values
    threshold: Values
    pooled: bool = False
    """True if the attack errors are counted over all attacks, and not for the worst species."""
    under_resolved: bool = False
    """True if the set is so small that a single error would exceed the metric's budget."""
