"""MADation's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from pad_bench.training.options import FineTuningOptions
from padbench_plugins.morphing.box_crop import BoxCropOptions


class MadationOptions(BoxCropOptions, FineTuningOptions):
    backbone: str = "vit_base_patch16_clip_quickgelu_224.openai"
    steps: int = Field(6240, ge=1)
    frames_per_class: int = Field(128, ge=1, le=4096)
    """Half the number of frames in a batch. They are drawn without regard to their class, unless
    `balance_by` is set."""
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    """The optimiser. Here AdamW has the betas 0.9 and 0.999, and decays the biases too."""
    learning_rate: float = Field(1e-5, gt=0)
    """The learning rate of LoRA."""
    head_learning_rate: float = Field(1e-4, gt=0)
    """The learning rate of the linear head."""
    max_gradient_norm: float | None = Field(5, gt=0)
    lora_rank: int | None = Field(2, ge=0, le=256)
    """The rank of LoRA. With 0, the backbone stays frozen, and only the head trains."""
    lora_alpha: float = Field(4, gt=0)
    lora_dropout: float = Field(0.4, ge=0, lt=1)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "size": 96,
            "crop_shape": "square",
            "steps": 60,
            "frames_per_class": 4,
            "learning_rate": 1e-3,
            "head_learning_rate": 1e-2,
        },
    }
