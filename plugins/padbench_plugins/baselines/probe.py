"""The `probe` baseline: logistic regression on the features of a frozen backbone."""

from typing import Any

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from padbench_plugins.baselines.frozen import FrozenBackboneDetector
from padbench_plugins.baselines.linear import LinearDetector
from padbench_plugins.baselines.options.probe import ProbeOptions


class Probe(FrozenBackboneDetector, LinearDetector):
    options_class = ProbeOptions

    def estimator(self) -> Any:
        return LogisticRegression(C=self.options.c, class_weight="balanced", max_iter=1000)

    def scoring_module(self) -> nn.Module:
        """Return `score` as a module, which `padbench export` can trace to ONNX."""
        return _Scoring(self._backbone, self.learned)


class _Scoring(nn.Module):
    """Maps uint8 crops (n, size, size, 3) to the scores of a fitted probe."""

    def __init__(self, backbone: nn.Module, learned: dict[str, Any]) -> None:
        super().__init__()
        self.backbone = backbone
        self.mean = nn.Parameter(torch.tensor(learned["mean"]).float())
        self.weights = nn.Parameter(torch.tensor(learned["weights"] / learned["scale"]).float())
        self.bias = float(learned["bias"])

    def forward(self, crops: Tensor) -> Tensor:
        features: Tensor = self.backbone(crops.permute(0, 3, 1, 2).float() / 255)
        return ((features - self.mean) * self.weights).sum(1) + self.bias
