"""TACL's options. The defaults are the `paper` preset."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from pad_bench.training.options import BackboneOptions, TrainingOptions


class TaclOptions(TrainingOptions, BackboneOptions):
    backbone: str = "vit_base_patch16_224.augreg2_in21k_ft_in1k"
    frames_per_class: int = Field(64, ge=1, le=4096)
    learning_rate: float = Field(1e-5, gt=0)

    contrast_weight: float = Field(0.7, ge=0)
    head_weight: float = Field(0.3, gt=0)
    temperature: float = Field(0.07, ge=0.01)
    margin: float = Field(0.5, ge=0, le=1.5)
    scale: float = Field(64, gt=0)

    # The paper's ablations, Tables 7 and 8
    contrast: Literal["token", "sample"] = "token"
    symmetry: Literal["asymmetric", "symmetric"] = "asymmetric"
    head: Literal["arcface", "cross-entropy"] = "arcface"
    spoof_pooling: Literal["max", "mean"] = "max"

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "backbone": "vit_tiny_patch16_224.augreg_in21k_ft_in1k",
            "size": 112,
            "steps": 40,
            "frames_per_class": 8,
            "learning_rate": 1e-4,
        },
    }
