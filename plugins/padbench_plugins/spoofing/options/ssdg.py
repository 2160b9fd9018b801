"""SSDG's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from padbench_plugins.spoofing.options.domains import DomainOptions


class SsdgOptions(DomainOptions):
    size: int = Field(256, ge=32, le=1024)
    backbone: str = "resnet18.tv_in1k"
    frames_per_class: int = Field(30, ge=1, le=256)
    optimiser: Literal["adamw", "adam", "sgd"] = "sgd"
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(5e-4, ge=0)

    rate_drop_at: float = Field(0.375, gt=0, le=1)
    """The share of the steps after which the learning rate drops to a tenth."""
    random_last_stage: bool = True
    """Whether a ResNet's last stage starts from random weights, as it does in the release."""
    triplet_weight: float = Field(1, ge=0)
    """The weight of the triplet loss."""
    triplet_margin: float = Field(0.1, ge=0)
    """How much nearer an image should be to its own group than to any other."""
    domain_weight: float = Field(0.5, ge=0)
    """The weight of the domain discriminator's loss."""
    attack_groups: Literal["domain", "species"] = "domain"
    """What divides the attacks into groups in the triplet loss."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "size": 112,
            "steps": 64,
            "frames_per_class": 12,
            "learning_rate": 1e-2,
            "rate_drop_at": 0.75,
            "random_last_stage": False,
        },
    }
