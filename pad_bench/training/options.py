"""Options that detectors share."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field, FilePath, field_validator

from pad_bench.api import Crop, Options


class CropOptions(Options):
    size: int = Field(224, ge=32, le=1024)
    crop_scale: float = Field(1.0, gt=0, le=4)

    def crop(self) -> Crop:
        return Crop(self.size, self.crop_scale)


class BackboneOptions(CropOptions):
    backbone: str = "resnet18.a1_in1k"
    pretrained: bool = True
    weights: FilePath | None = None
    """A copy of the backbone's `model.safetensors`, for machines without a network."""

    @field_validator("weights")
    @classmethod
    def _no_pickle(cls, weights: FilePath | None) -> FilePath | None:
        if weights and weights.suffix != ".safetensors":
            raise ValueError("it must be a .safetensors file")
        return weights


class TrainingOptions(CropOptions):
    steps: int = Field(4000, ge=1)
    frames_per_class: int = Field(32, ge=1, le=4096)
    learning_rate: float = Field(1e-4, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    compile: bool = False

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"size": 112, "steps": 100, "frames_per_class": 8, "learning_rate": 1e-3},
    }
