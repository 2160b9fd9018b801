"""MAD-DDPM's options. The defaults are the `paper` preset."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from pad_bench.api import Crop
from pad_bench.training.options import BackboneOptions
from padbench_plugins.morphing.box_crop import BoxCropOptions

Width = Annotated[int, Field(ge=32, le=1024, multiple_of=32)]
Depth = Annotated[int, Field(ge=1, le=16)]


class MadDdpmOptions(BoxCropOptions, BackboneOptions):
    size: int = Field(224, ge=32, le=512, multiple_of=8)
    """The side of the image branch's input, in pixels. The feature branch also reads a crop of
    twice that size."""
    backbone: str = "wide_resnet50_2.tv_in1k"
    """The name in timm of the frozen network whose features the feature branch denoises. It is
    not used without `feature_branch`."""
    steps: int = Field(78_125, ge=1)
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    """The optimiser. Here AdamW has the betas 0.95 and 0.999, and decays the biases too."""
    weight_decay: float = Field(1e-3, ge=0)
    compile: Literal[False] = False
    """This method cannot be compiled, as its steps call the network's parts one by one."""

    feature_branch: bool = True
    """Whether a second denoiser works on the features of `backbone`. `foundation` implies that."""
    widths: tuple[Width, Width, Width] = (128, 256, 512)
    """The number of channels at each level of the U-Net."""
    blocks: tuple[Depth, Depth, Depth] = (2, 4, 4)
    """The number of residual blocks at each level, in each direction."""
    attention: bool = True
    """Whether the two lower levels have self-attention."""
    conditioning_width: int = Field(256, ge=2, le=1024, multiple_of=2)
    """The number of features that describe the noise level."""
    score_sigma: float = Field(1, gt=0.01, le=2)
    """The standard deviation of the noise that scoring adds and removes."""
    score_levels: int = Field(20, ge=2, le=100)
    """The number of noise levels in scoring. Each costs one pass of each denoiser."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "size": 64,
            "crop_shape": "square",
            "steps": 300,
            "frames_per_class": 16,
            "learning_rate": 1e-3,
            "feature_branch": False,
            "widths": (32, 64, 64),
            "blocks": (1, 1, 1),
            "attention": False,
            "conditioning_width": 64,
            "score_levels": 5,
        },
    }

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.attention and any(width > 64 and width % 64 for width in self.widths):
            raise ValueError("with attention, the widths must be 32 or multiples of 64")
        return self

    @property
    def has_feature_branch(self) -> bool:
        return self.feature_branch or self.foundation is not None

    def crop(self) -> Crop:
        return replace(super().crop(), size=2 * self.size if self.has_feature_branch else self.size)
