"""Base classes for a detector's options. A detector can inherit from several of them."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, FilePath, field_validator

from pad_bench.api import Crop, Options


class CropOptions(Options):
    """The options that define the face crop which a detector receives."""

    size: int = Field(224, ge=32, le=1024)
    """The side of the square face crop, in pixels."""
    crop_scale: float = Field(1.0, gt=0, le=4)
    """The side of the crop divided by the longer side of the face box. A larger value includes
    more of the background."""

    def crop(self) -> Crop:
        return Crop(self.size, self.crop_scale)


class BackboneOptions(CropOptions):
    """The options that choose a timm network and its initial weights."""

    backbone: str = "resnet18.a1_in1k"
    """The name of the network in the timm library."""
    pretrained: bool = True
    """Whether the backbone gets its published weights. If false, it gets random weights."""
    weights: FilePath | None = None
    """The path of a local copy of the backbone's `model.safetensors`, for machines that cannot
    download it."""

    @field_validator("weights")
    @classmethod
    def _require_safetensors(cls, weights: FilePath | None) -> FilePath | None:
        """Refuse other formats, because they may be pickles, which can run code when loaded."""
        if weights and weights.suffix != ".safetensors":
            raise ValueError("it must be a .safetensors file")
        return weights


class TrainingOptions(CropOptions):
    """The options of `TorchDetector`'s training."""

    steps: int = Field(4000, ge=1)
    """The number of training steps. Each step trains on one batch."""
    frames_per_class: int = Field(32, ge=1, le=4096)
    """The number of frames of each class in a training batch."""
    learning_rate: float = Field(1e-4, gt=0)
    """The learning rate. With a schedule or a warm-up, this is the highest rate."""
    weight_decay: float = Field(0.05, ge=0)
    """The weight decay. AdamW spares biases and normalisation layers. Adam and SGD add it to every
    gradient, and need far less, such as 1e-4."""
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    """The optimiser. AdamW has the betas 0.9 and 0.95, Adam 0.9 and 0.999, and SGD a momentum of
    0.9."""
    learning_rate_schedule: Literal["constant", "cosine", "linear"] = "constant"
    """How the learning rate changes after any warm-up. `cosine` and `linear` lower it towards 0 at
    the last step."""
    learning_rate_warmup: float = Field(0, ge=0, lt=1)
    """The share of the steps in which the learning rate rises linearly from near 0."""
    max_gradient_norm: float | None = Field(None, gt=0)
    """The norm that each optimiser's gradients are clipped to. By default they are not clipped."""
    balance_by: str | None = None
    """An attribute, such as `domain`, `attack` or `subject`, whose groups get equal shares of each
    class in a batch."""
    validate_every: int | None = Field(None, ge=1)
    """The number of steps between two validations on the dev set. By default there are none, or
    20 in all if `patience` is set."""
    keep_step: Literal["best", "last"] = "best"
    """Which weights a training with validations keeps: those with the lowest dev error, or the
    last. Without validations, it keeps the last."""
    patience: int | None = Field(None, ge=1)
    """The number of validations in a row without a lower dev error, after which the training stops
    early. By default it takes all its steps."""
    compile: bool = False
    """Whether to compile the network with `torch.compile` for training."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"size": 112, "steps": 100, "frames_per_class": 8, "learning_rate": 1e-3},
    }
