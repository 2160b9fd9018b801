"""Base classes for a detector's options. A detector can inherit from several of them."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, FilePath, field_validator, model_validator

from pad_bench.api import Crop, Options

Foundation = Literal["clip-base", "clip-large", "dinov2-small", "dinov2-base", "dinov2-large"]
FOUNDATION_BACKBONES: Mapping[Foundation, str] = {
    # Without `quickgelu` in the name, timm would run CLIP's weights with the wrong activation.
    "clip-base": "vit_base_patch16_clip_quickgelu_224.openai",
    "clip-large": "vit_large_patch14_clip_quickgelu_224.openai",
    "dinov2-small": "vit_small_patch14_dinov2.lvd142m",
    "dinov2-base": "vit_base_patch14_dinov2.lvd142m",
    "dinov2-large": "vit_large_patch14_dinov2.lvd142m",
}
FOUNDATION_LORA_RANK = 8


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
    foundation: Foundation | None = None
    """A foundation model that replaces `backbone`. A detector that trains its backbone adapts this
    one with LoRA, unless `lora_rank` is 0."""
    pretrained: bool = True
    """Whether the backbone gets its published weights. If false, it gets random weights."""
    weights: FilePath | None = None
    """The path of a local copy of the backbone's `model.safetensors`, or of CLIP's
    `open_clip_model.safetensors`, for machines that cannot download it."""

    def fetch_weights(self) -> None:
        if self.pretrained and not self.weights:
            from pad_bench.training.backbones import fetch_pretrained  # imports torch

            fetch_pretrained(self.backbone)

    @model_validator(mode="before")
    @classmethod
    def _name_the_foundation_backbone(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Replace the preset's backbone. Any other was chosen by the user, and so conflicts."""
        own_backbones = [cls.model_fields["backbone"].default, None]
        own_backbones += [preset.get("backbone") for preset in cls.presets.values()]
        for foundation, backbone in FOUNDATION_BACKBONES.items():
            if values.get("foundation") == foundation:
                if values.get("backbone") not in [backbone, *own_backbones]:
                    raise ValueError("set either foundation or backbone, not both")
                return values | {"backbone": backbone}
        return values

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
    the last step. If a method has a schedule of its own, that applies as well."""
    learning_rate_warmup: float = Field(0, ge=0, lt=1)
    """The share of the steps in which the learning rate rises linearly from near 0."""
    max_gradient_norm: float | None = Field(None, gt=0)
    """The norm that each optimiser's gradients are clipped to. By default they are not clipped."""
    balance_by: str | None = None
    """An attribute, such as `domain`, `attack` or `subject`, whose groups get equal shares of each
    class in a batch."""
    pseudo_attacks: Literal["physical", "digital", "both"] | None = None
    """Attacks to make from the bona fide frames of each batch. `physical` ones have other colours
    or a moiré pattern, and `digital` ones are blended with an altered copy of themselves."""
    pseudo_attack_share: float = Field(0.5, gt=0, le=1)
    """The share of each batch's attacks that `pseudo_attacks` replaces."""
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


class FineTuningOptions(TrainingOptions, BackboneOptions):
    """The options of a detector that trains a backbone, as a whole or through LoRA."""

    lora_rank: int | None = Field(None, ge=0, le=256)
    """The rank of LoRA, which freezes a vision transformer and trains small updates to its queries
    and values. 0 means no LoRA. The default is 8 with `foundation`, and otherwise 0."""
    lora_alpha: float = Field(8, gt=0)
    """LoRA's updates are multiplied by this, divided by the square root of the rank."""
    lora_dropout: float = Field(0, ge=0, lt=1)
    """The dropout on the input of LoRA's updates."""

    def effective_lora_rank(self) -> int:
        if self.lora_rank is None:
            return FOUNDATION_LORA_RANK if self.foundation else 0
        return self.lora_rank
