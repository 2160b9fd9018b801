"""The `pixel-wise` baseline: a CNN that learns the image's label at each location of a map.

This is PW-MAD, which applies DeepPixBiS to morphs. docs/morph-methods.md says where it differs.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from pad_bench.training.backbones import map_backbone
from pad_bench.training.device import as_float64
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.baselines.options.pixel_wise import PixelWiseOptions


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
        return as_float64(location_logits).sigmoid().mean(1)
