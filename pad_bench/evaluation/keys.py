"""Says which figure an estimate is: of which metric, on which part of the scores."""

from dataclasses import dataclass
from enum import Enum

from pad_bench.splits.protocol import AS_DISTRIBUTED
from pad_bench.tabular.vocabulary import MEAN_UNSEEN

HEADLINE = "headline"
"""Stands in the place of a metric: the ranked one, with each non-response as a rejection."""


class Over(Enum):
    """Stands in the place of a fold, a test set or a species. Its value is the tidy name."""

    ALL = "all"
    """All species together, as one test set."""
    MEAN = "mean"
    MEAN_UNSEEN = MEAN_UNSEEN
    """The mean over the species outside the category that was trained on."""


def tidy_name(part: str | Over) -> str:
    return part.value if isinstance(part, Over) else part


@dataclass(frozen=True)
class EstimateKey:
    metric: str
    fold: str | Over
    test_set: str | Over
    attack: str | Over
    as_distributed: bool = False
    """It is the unranked twin of a figure on equalised images."""
    group: str = ""
    """Empty for all samples, else `column=value`."""

    def columns(self) -> dict[str, str]:
        """The columns that hold it in a tidy row."""
        suffix = AS_DISTRIBUTED if self.as_distributed else ""
        return {
            "fold": tidy_name(self.fold),
            "test_set": tidy_name(self.test_set) + suffix,
            "group": self.group,
            "attack": tidy_name(self.attack),
            "metric": self.metric,
        }
