"""What a metric plugin is given, and what it may return."""

from dataclasses import dataclass

from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Values


@dataclass(frozen=True)
class Evaluation:
    """A whole test set, or one of its species against its bona fide samples."""

    test: ScoreSet
    threshold: Values
    """Fixed beforehand, on the dev set or by the user. NaN if there is none."""
    dev_eer: Values
    """The dev set's EER threshold. NaN if there is none."""


@dataclass(frozen=True)
class Point:
    """A figure that is read at one threshold, so that the counts behind it can be reported."""

    value: Values
    threshold: Values
    pooled: bool = False
    """It counts all attacks, and not those of the worst species."""
    under_resolved: bool = False
    """The set is so small that one error would exceed the budget."""
