"""SA-FAS's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from padbench_plugins.spoofing.options.domains import DomainOptions


class SaFasOptions(DomainOptions):
    size: int = Field(256, ge=32, le=1024)
    backbone: str = "resnet18.tv_in1k"
    steps: int = Field(7000, ge=1)
    frames_per_class: int = Field(48, ge=1, le=4096)
    """Half the number of frames in a batch. They are drawn without regard to their class, unless
    `balance_by` is set. Each frame appears in two views."""
    optimiser: Literal["adamw", "adam", "sgd"] = "sgd"
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(5e-4, ge=0)

    contrast_weight: float = Field(0.1, ge=0)
    """The weight of the contrastive loss."""
    temperature: float = Field(0.1, ge=0.01)
    """The temperature of the contrastive loss."""
    align_from: float = Field(0.2, ge=0, le=1)
    """The share of the steps after which the domains' classifiers are aligned."""
    align_keep: float = Field(0.995, gt=0.5, le=1)
    """The share of its own direction that a classifier keeps in each alignment."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"size": 112, "steps": 50, "frames_per_class": 8, "align_keep": 0.95},
    }
