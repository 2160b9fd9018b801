"""The options of `pixel-wise`."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from pad_bench.training.options import FineTuningOptions


class PixelWiseOptions(FineTuningOptions):
    backbone: str = "densenet121.tv_in1k"
    """The name of a network in the timm library. It must have a feature map at stride 16 or 14."""
    map_weight: float = Field(0.5, gt=0, le=1)
    """The weight of the loss on the map's locations. The loss on the whole image gets the rest, so
    that the two weights sum to 1."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {**FineTuningOptions.presets["quick"], "backbone": "resnet18.a1_in1k"},
    }
