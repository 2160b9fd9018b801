"""The `probe` baseline: logistic regression on the features of a frozen backbone."""

from typing import Any

from pydantic import Field
from sklearn.linear_model import LogisticRegression

from padbench_plugins.baselines.frozen import FrozenBackboneDetector, FrozenOptions
from padbench_plugins.baselines.linear import LinearDetector


class ProbeOptions(FrozenOptions):
    c: float = Field(0.1, gt=0)
    """The logistic regression's parameter C. A smaller value regularises more strongly."""


class Probe(FrozenBackboneDetector, LinearDetector):
    options_class = ProbeOptions

    def estimator(self) -> Any:
        return LogisticRegression(C=self.options.c, class_weight="balanced", max_iter=1000)
