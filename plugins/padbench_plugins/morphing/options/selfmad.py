"""SelfMAD's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from pad_bench.api import Crop
from pad_bench.training.options import FineTuningOptions


class SelfMadOptions(FineTuningOptions):
    size: int = Field(384, ge=32, le=1024, multiple_of=32)
    crop_scale: float = Field(1.5, ge=1.5, le=4)
    """The side of the crop that morphs are made from, divided by the longer side of the face box.
    The network sees a window of it around the face."""
    backbone: str = "hrnet_w18.ms_aug_in1k"
    steps: int = Field(156_250, ge=1)
    frames_per_class: int = Field(16, ge=1, le=4096)
    """The number of faces in a batch. Each gives a bona fide image and a pseudo-morph."""
    optimiser: Literal["adamw", "adam", "sgd"] = "sgd"
    learning_rate: float = Field(5e-4, gt=0)
    weight_decay: float = Field(0, ge=0)

    sam_radius: float = Field(0.05, ge=0)
    """The radius of sharpness-aware minimisation. 0 turns that off, which halves a step's cost."""
    normalise: bool = False
    """Whether the CNN's input is normalised as it was in pretraining. The release feeds it 0..1. A
    `foundation` model's input is always normalised."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "backbone": "resnet18.a1_in1k",
            "size": 128,
            "steps": 100,
            "frames_per_class": 8,
            "optimiser": "adamw",
            "learning_rate": 1e-3,
            "sam_radius": 0,
            "normalise": True,
        },
    }

    def crop(self) -> Crop:
        """Ask for padding, as the masks need the face to be in the middle of the crop."""
        return Crop(self.size, self.crop_scale, padding="mirror")
