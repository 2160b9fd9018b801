"""SRENet's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from pad_bench.training.options import TrainingOptions


class SrenetOptions(TrainingOptions):
    size: int = Field(256, ge=32, le=1024, multiple_of=16)
    steps: int = Field(50_000, ge=1)
    frames_per_class: int = Field(6, ge=1, le=4096)
    optimiser: Literal["adamw", "adam", "sgd"] = "adam"
    weight_decay: float = Field(0, ge=0)
    balance_by: str | None = "species"

    discriminators: int = Field(3, ge=1, le=3)
    """The number of discriminators. Each sees the images at half the size of the one before."""
    discriminator_blocks: int = Field(5, ge=1, le=5)
    """The number of blocks in a discriminator, each of which halves the size."""
    norm_momentum: float = Field(0.01, gt=0, le=1)
    """The weight of the latest batch in the running statistics of batch normalisation."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "size": 64,
            "steps": 100,
            "frames_per_class": 4,
            "learning_rate": 1e-3,
            "discriminators": 1,
            "discriminator_blocks": 3,
            "norm_momentum": 0.1,
        },
    }

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        needed = 2 ** (self.discriminators - 1 + self.discriminator_blocks)
        if self.size < needed:
            raise ValueError(f"these discriminators need a size of at least {needed}")
        return self
