"""SPL-MAD's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from pad_bench.training.options import TrainingOptions


class SplMadOptions(TrainingOptions):
    size: int = Field(224, ge=32, le=1024, multiple_of=8)
    steps: int = Field(9766, ge=1)
    frames_per_class: int = Field(64, ge=2, le=4096)
    optimiser: Literal["adamw", "adam", "sgd"] = "sgd"
    weight_decay: float = Field(5e-4, ge=0)

    width: int = Field(64, ge=1, le=512)
    """The number of channels in the autoencoder's first block."""
    self_paced: bool = True
    """Whether training gives less weight to the images that are easiest to reconstruct."""
    self_paced_from: float = Field(0.16, ge=0, le=1)
    """The share of the steps after which self-paced learning starts."""
    pace: float = Field(0.005, gt=0)
    """The number of standard deviations by which the limit for easy images rises in each step."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "size": 64,
            "steps": 200,
            "frames_per_class": 16,
            "optimiser": "adam",
            "learning_rate": 1e-3,
            "width": 16,
            "self_paced_from": 0.2,
            "pace": 0.05,
        },
    }
