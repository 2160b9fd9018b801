"""TACL's options. The defaults are the `paper` preset."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from pad_bench.training.options import FineTuningOptions


class TaclOptions(FineTuningOptions):
    backbone: str = "vit_base_patch16_224.augreg2_in21k_ft_in1k"
    """The name of a vision transformer in the timm library."""
    frames_per_class: int = Field(64, ge=1, le=4096)
    """The number of frames of each class in a training batch. Each frame appears in two
    augmented views."""
    learning_rate: float = Field(1e-5, gt=0)

    contrast_weight: float = Field(0.7, ge=0)
    """The weight of the contrastive loss in the total loss."""
    head_weight: float = Field(0.3, gt=0)
    """The weight of the classification head's loss in the total loss."""
    temperature: float = Field(0.07, ge=0.01)
    """The temperature of the contrastive loss. A lower value puts more weight on the most similar
    pairs."""
    margin: float = Field(0.5, ge=0, le=1.5)
    """The ArcFace margin, in radians. In training, it is added to the angle between an image and
    its true class."""
    scale: float = Field(64, gt=0)
    """The factor by which ArcFace multiplies the cosines before the softmax."""

    # These options run the ablations in Tables 7 and 8 of the paper.
    contrast: Literal["token", "sample"] = "token"
    """What the contrastive loss compares: every patch token (`token`), or one mean token for each
    image (`sample`)."""
    symmetry: Literal["asymmetric", "symmetric"] = "asymmetric"
    """Which classes the contrastive loss pulls together: only the bona fide faces (`asymmetric`),
    or the attacks too (`symmetric`)."""
    head: Literal["arcface", "cross-entropy"] = "arcface"
    """The classification head: cosines with an angular margin (`arcface`), or a plain linear layer
    (`cross-entropy`)."""
    spoof_pooling: Literal["max", "mean"] = "max"
    """How an attack image's tokens become its one representative in the contrastive loss: by the
    maximum or by the mean of each channel."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "backbone": "vit_tiny_patch16_224.augreg_in21k_ft_in1k",
            "size": 112,
            "steps": 40,
            "frames_per_class": 8,
            "learning_rate": 1e-4,
        },
    }
