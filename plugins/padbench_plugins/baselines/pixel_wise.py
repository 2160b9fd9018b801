"""The `pixel-wise` baseline: a CNN that learns the image's label at each location of a map.

This is PW-MAD, which applies DeepPixBiS to morphs. docs/morph-methods.md says where it differs.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from pad_bench.training.backbones import map_backbone
from pad_bench.training.options import FineTuningOptions
from pad_bench.training.torch_detector import TorchDetector


class PixelWiseOptions(FineTuningOptions):
    backbone: str = "densenet121.tv_in1k"
    """The name of a network in the timm library. It must have a feature map at stride 16 or 14."""
    map_weight: float = Field(0.5, gt=0, le=1)
    """The weight of the loss on the map's locations. The loss on the whole image gets the rest, so
    that the two weights sum to 1."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {**FineTuningOptions.presets["quick"], "backbone": "resnet18.a1_in1k"},
    }


class Network(nn.Module):
    """Predicts a logit for each location of a feature map, and from those one for the image."""

    def __init__(self, options: PixelWiseOptions, pretrained: bool) -> None:
        super().__init__()
        self.backbone = map_backbone(options, pretrained)
        channels = self.backbone.net.feature_info.channels()[0]
        self.per_location = nn.Conv2d(channels, 1, kernel_size=1)
        side = options.size // self.backbone.net.feature_info.reduction()[0]
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2d(side), nn.Flatten(), nn.Linear(side**2, 1))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the locations (n, locations) and of the whole images (n,)."""
        logits = self.per_location(self.backbone(images)[0])  # (n, 1, height, width)
        return logits.flatten(1), self.whole(logits.sigmoid())[:, 0]


class PixelWise(TorchDetector):
    options_class = PixelWiseOptions
    options: PixelWiseOptions

    def build(self, pretrained: bool) -> nn.Module:
        return Network(self.options, pretrained)

    def loss(self, outputs: list[Tensor], is_attack: Tensor) -> dict[str, Tensor]:
        """Return the whole images' loss, the locations' loss, and their weighted mean."""
        location_logits, image_logits = outputs
        location_labels = is_attack[:, None].expand_as(location_logits)
        map_loss = F.binary_cross_entropy_with_logits(location_logits, location_labels)
        image_loss = F.binary_cross_entropy_with_logits(image_logits, is_attack)
        total = image_loss.lerp(map_loss, self.options.map_weight)
        return {"loss": total, "image": image_loss, "map": map_loss}

    def scores(self, outputs: list[Tensor]) -> Tensor:
        """Return the probability of an attack, averaged over each image's locations."""
        location_logits, _ = outputs
        return location_logits.double().sigmoid().mean(1)
