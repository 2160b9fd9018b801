"""Identifies an estimate: its metric, and the part of the scores that it was computed on."""

from dataclasses import dataclass
from enum import Enum

from pad_bench.splits.protocol import AS_DISTRIBUTED_SUFFIX
from pad_bench.tabular.vocabulary import MEAN_UNSEEN

HEADLINE = "headline"
"""The metric name that stands for the ranked metric, with non-responses counted as rejections."""


class Aggregate(Enum):
    """An aggregate that a key can have instead of the name of one fold, test set or species.

    A member's value is its name in tidy rows.
    """

    ALL = "all"
    """All species together, as one test set."""
    MEAN = "mean"
    """The mean of the separate estimates for each fold, test set or species."""
    MEAN_UNSEEN = MEAN_UNSEEN
    """The mean over the species outside the category that was trained on."""


def tidy_name(part: str | Aggregate) -> str:
    """Return the text that tidy rows have for a key's fold, test set or attack."""
    return part.value if isinstance(part, Aggregate) else part


@dataclass(frozen=True)
class EstimateKey:
    """The identity of one estimate, such as "the BPCER on the test set of fold 2"."""

    metric: str
    fold: str | Aggregate
    test_set: str | Aggregate
    attack: str | Aggregate
    """The species that is compared with all bona fide samples, or an aggregate of the species."""
    as_distributed: bool = False
    """True if the protocol equalises the images, but this unranked estimate is on the originals."""
    group: str = ""
    """The group of `--by`, as `column=value`. Empty if the estimate covers all samples."""

    def of_metric(self, metric: str) -> "EstimateKey":
        """Return the key of another metric on the same scores. `replace` is far slower."""
        return EstimateKey(
            metric, self.fold, self.test_set, self.attack, self.as_distributed, self.group
        )

    def columns(self) -> dict[str, str]:
        """Return the key as columns of a tidy row."""
        suffix = AS_DISTRIBUTED_SUFFIX if self.as_distributed else ""
        return {
            "fold": tidy_name(self.fold),
            "test_set": tidy_name(self.test_set) + suffix,
            "group": self.group,
            "attack": tidy_name(self.attack),
            "metric": self.metric,
        }
