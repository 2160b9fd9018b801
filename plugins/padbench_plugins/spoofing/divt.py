"""DiVT-M: the domain-invariant vision transformer (Liao, Chen, Liu, Yeh, Hu and Chen, WACV 2023).

A MobileViT learns one class for each type of attack, and pulls bona fide features to the origin.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pad_bench.api import Context, Frames
from pad_bench.training import augment
from pad_bench.training.backbones import Backbone
from pad_bench.training.batches import Batch
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.spoofing.attack_types import classes_of, prepare_classes
from padbench_plugins.spoofing.options.divt import DivtOptions, MobileVitOptions


def classifying_backbone(options: MobileVitOptions, pretrained: bool, classes: int) -> Backbone:
    """Return the backbone with a new classifier and the release's dropout."""
    from timm.models.vision_transformer import Block  # slow, and planning does not need it

    backbone = Backbone(options, pretrained, num_classes=classes, drop_rate=options.dropout)
    blocks: list[Any] = [module for module in backbone.modules() if isinstance(module, Block)]
    for block in blocks:
        block.attn.proj_drop.p = block.mlp.drop2.p = options.dropout
    return backbone


class Network(nn.Module):
    def __init__(self, options: DivtOptions, pretrained: bool, classes: int) -> None:
        super().__init__()
        self.backbone = classifying_backbone(options, pretrained, classes)
        self.pools_features = options.origin_loss == "sum"

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits (n, classes), and the features that are pulled to the origin."""
        net = self.backbone.net
        maps = net.forward_features(self.backbone.normalise(images))
        features = net.forward_head(maps, pre_logits=True) if self.pools_features else maps
        return net.forward_head(maps), features


class Divt(TorchDetector):
    options_class = DivtOptions
    options: DivtOptions

    def prepare_training(self, train: Frames, context: Context) -> Mapping[str, Any]:
        return prepare_classes(train, self.options, context)

    def build(self, pretrained: bool) -> Network:
        return Network(self.options, pretrained, len(self.prepared["classes"]))

    def batch_loss(self, batch: Batch) -> dict[str, Tensor]:
        logits, features = self.network(augment.flip(batch.images, batch.rng))
        classes = classes_of(batch, self.prepared["class_of_species"])
        return divt_loss(logits, features, classes, self.options)

    def scores(self, outputs: list[Tensor]) -> Tensor:
        logits, _ = outputs
        return attack_log_odds(logits)


def divt_loss(
    logits: Tensor, features: Tensor, classes: Tensor, options: DivtOptions
) -> dict[str, Tensor]:
    is_bona_fide = classes == 0
    magnitudes = features.abs().flatten(1)
    if options.origin_loss == "sum":
        origin = (magnitudes.sum(1) * is_bona_fide).mean()
    else:
        origin = (magnitudes.mean(1) * is_bona_fide).sum() / is_bona_fide.sum()
    class_loss = F.cross_entropy(logits, classes)
    total = class_loss + options.origin_weight * origin
    return {"loss": total, "class": class_loss, "origin": origin}


def attack_log_odds(logits: Tensor) -> Tensor:
    """Return the log odds of any attack against bona fide, which is class 0."""
    return torch.logsumexp(logits[:, 1:], dim=1) - logits[:, 0]
