"""SelfMAD++'s options. `backbone` is CLIP's branch, and `local_backbone` is the CNN's."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field, FilePath, field_validator

from pad_bench.training.options import BackboneOptions
from padbench_plugins.morphing.options.selfmad import SelfMadOptions


class SelfMadPlusPlusOptions(SelfMadOptions):
    size: int = Field(512, ge=32, le=1024, multiple_of=32)
    backbone: str = "vit_large_patch14_clip_quickgelu_336.openai"
    """The name in timm of the vision transformer that sees the whole face."""
    backbone_size: int = Field(336, ge=32, le=1024)
    """The side in pixels that the image is resized to for `backbone`."""
    learning_rate: float = Field(1e-4, gt=0)
    lora_rank: int | None = Field(8, ge=0, le=256)
    """The rank of LoRA in `backbone`. With 0, that stays frozen."""
    lora_alpha: float = Field(16, gt=0)

    local_backbone: str = "hrnet_w18.ms_aug_in1k"
    """The name in timm of the CNN that looks for local artefacts."""
    local_weights: FilePath | None = None
    """The path of a local copy of that CNN's `model.safetensors`."""
    decoder_width: int = Field(256, ge=1, le=1024)
    """The number of channels in the segmentation decoder."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            **SelfMadOptions.presets["quick"],
            "steps": 60,
            "backbone": "vit_small_patch14_dinov2.lvd142m",
            "backbone_size": 112,
            "lora_rank": 0,
            "local_backbone": "resnet18.a1_in1k",
            "decoder_width": 32,
        },
    }

    @field_validator("local_weights")
    @classmethod
    def _check_like_weights(cls, weights: FilePath | None) -> FilePath | None:
        return BackboneOptions.model_validate({"weights": weights}).weights

    def fetch_weights(self) -> None:
        super().fetch_weights()
        self.of_local_branch().fetch_weights()

    def of_local_branch(self) -> BackboneOptions:
        return BackboneOptions(
            backbone=self.local_backbone,
            weights=self.local_weights,
            pretrained=self.pretrained,
            size=self.size,
            crop_scale=self.crop_scale,
        )
