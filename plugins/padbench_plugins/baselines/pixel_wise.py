"""Pixel-wise binary supervision, the idea behind DeepPixBiS and PW-MAD."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from pad_bench.api import UserError
from pad_bench.training.backbones import Backbone
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.baselines.classifier import FineTuningOptions

STRIDE = 16


class PixelWiseOptions(FineTuningOptions):
    backbone: str = "densenet121.tv_in1k"
    map_weight: float = Field(0.5, gt=0, le=1)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {**FineTuningOptions.presets["quick"], "backbone": "resnet18.a1_in1k"},
    }


class Network(nn.Module):
    """A logit for each location of the backbone's map at STRIDE, and one for the whole map."""

    def __init__(self, options: PixelWiseOptions, pretrained: bool) -> None:
        super().__init__()
        stages = Backbone(options, False, features_only=True).net.feature_info
        if STRIDE not in stages.reduction():
            raise UserError(f"{options.backbone} has no map at stride {STRIDE}. Use another CNN.")
        stage = stages.out_indices[stages.reduction().index(STRIDE)]
        self.backbone = Backbone(options, pretrained, features_only=True, out_indices=[stage])
        self.per_location = nn.Conv2d(self.backbone.net.feature_info.channels()[0], 1, 1)
        side = options.size // STRIDE
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2d(side), nn.Flatten(), nn.Linear(side**2, 1))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.per_location(self.backbone(images)[0])
        return logits.flatten(1), self.whole(logits.sigmoid())[:, 0]


class PixelWise(TorchDetector):
    options_class = PixelWiseOptions
    options: PixelWiseOptions

    def build(self, pretrained: bool) -> nn.Module:
        return Network(self.options, pretrained)

    def loss(self, outputs: list[Tensor], is_attack: Tensor) -> Tensor:
        locations, whole = outputs
        of_map = F.binary_cross_entropy_with_logits(
            locations, is_attack[:, None].expand_as(locations)
        )
        return super().loss(whole, is_attack).lerp(of_map, self.options.map_weight)

    def scores(self, outputs: list[Tensor]) -> Tensor:
        """The map's mean probability of an attack."""
        return outputs[0].double().sigmoid().mean(1)
