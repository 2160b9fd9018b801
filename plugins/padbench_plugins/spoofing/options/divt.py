"""DiVT-M's options, and those that DGUA-FAS shares with it."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from pad_bench.training.options import FineTuningOptions


class MobileVitOptions(FineTuningOptions):
    """The options that DiVT-M and DGUA-FAS share."""

    size: int = Field(256, ge=32, le=1024)
    backbone: str = "mobilevit_s.cvnets_in1k"
    frames_per_class: int = Field(12, ge=1, le=4096)
    optimiser: Literal["adamw", "adam", "sgd"] = "adam"
    weight_decay: float = Field(1e-6, ge=0)
    balance_by: str | None = "domain"
    dropout: float = Field(0.1, ge=0, lt=1)
    """The dropout before the classifier, and on the outputs of each transformer block's layers."""


class DivtOptions(MobileVitOptions):
    origin_weight: float = Field(0.2, ge=0)
    """The weight of the loss that pulls bona fide features to the origin."""
    origin_loss: Literal["mean", "sum"] = "mean"
    """`mean` is the mean absolute value of the bona fide images' last feature maps. `sum` is the
    paper's formula, which sums over the pooled channels, and so is some hundred times larger."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "backbone": "resnet18.a1_in1k",
            "size": 112,
            "steps": 100,
            "frames_per_class": 8,
            "learning_rate": 1e-3,
        },
    }
