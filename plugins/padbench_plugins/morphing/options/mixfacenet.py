"""MixFaceNet-MAD's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from padbench_plugins.morphing.box_crop import BoxCropOptions


class MixFaceNetOptions(BoxCropOptions):
    size: int = Field(224, ge=112, le=1024)
    """The side of the crop, in pixels. The head's 7 x 7 convolution needs at least 112."""
    steps: int = Field(250_000, ge=1)
    frames_per_class: int = Field(8, ge=1, le=4096)
    optimiser: Literal["adamw", "adam", "sgd"] = "adam"
    weight_decay: float = Field(1e-6, ge=0)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"size": 112, "crop_shape": "square", "steps": 100, "learning_rate": 1e-3},
    }
