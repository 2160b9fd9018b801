"""The options of the baselines that fit a small model to fixed features."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from pad_bench.training.options import CropOptions


class FeatureOptions(CropOptions):
    most_per_class: int = Field(100_000, ge=2)
    """The largest number of frames of each class to train on. If a class has more, evenly spaced
    frames are taken."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"most_per_class": 2000},
    }
