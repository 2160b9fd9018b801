"""A linear probe: logistic regression on the features of a frozen backbone."""

from typing import Any

from pydantic import Field
from sklearn.linear_model import LogisticRegression

from padbench_plugins.baselines.frozen import FrozenOptions, OnBackbone
from padbench_plugins.baselines.linear import Linear


class ProbeOptions(FrozenOptions):
    c: float = Field(0.1, gt=0)


class Probe(OnBackbone, Linear):
    options_class = ProbeOptions

    def estimator(self) -> Any:
        return LogisticRegression(C=self.options.c, class_weight="balanced", max_iter=1000)
