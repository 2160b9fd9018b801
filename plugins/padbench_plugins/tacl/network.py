"""TACL's network and its training objective.

In the shapes, n is the number of images, T the patch tokens of each, and d the width of a token.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pad_bench.training.backbones import create_vit
from pad_bench.training.lora import add_lora
from padbench_plugins.tacl.losses import arcface_loss, contrastive_loss
from padbench_plugins.tacl.options import TaclOptions


class Network(nn.Module):
    """A ViT and a head with one weight vector per class: row 0 for bona fide, row 1 for attack."""

    vit: Any
    mean: Tensor
    std: Tensor

    def __init__(self, options: TaclOptions, *, pretrained: bool) -> None:
        super().__init__()
        self.options = options
        self.vit = create_vit(
            options.backbone, options.size, pretrained=pretrained, weights=options.weights
        )
        add_lora(self.vit, options)
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(self.vit.pretrained_cfg[name]).view(3, 1, 1))
        has_bias = options.head == "cross-entropy"
        self.head = nn.Linear(self.vit.num_features, 2, bias=has_bias)

    def forward(self, images: Tensor) -> Tensor:
        """Map images (n, 3, size, size) in 0..1 to float32 patch tokens (n, T, d).

        The tokens are taken after the ViT's final normalisation, and exclude the class token.
        """
        tokens: Tensor = self.vit.forward_features((images - self.mean) / self.std)
        return tokens[:, self.vit.num_prefix_tokens :].float()

    def classify(self, tokens: Tensor) -> Tensor:
        """Return the head's outputs (n, 2) for the mean tokens: ArcFace's cosines, or logits."""
        features = tokens.mean(1)
        if self.options.head == "arcface":
            return F.linear(F.normalize(features), F.normalize(self.head.weight))
        return F.linear(features, self.head.weight, self.head.bias)

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:
        """Return the total loss and its two terms. The batch's first half must be bona fide."""
        options = self.options
        images_per_class = len(tokens) // 2
        labels = torch.arange(len(tokens), device=tokens.device) // images_per_class
        outputs = self.classify(tokens)
        if options.head == "arcface":
            head_loss = arcface_loss(outputs, labels, options.margin, options.scale)
        else:
            head_loss = F.cross_entropy(outputs, labels)
        contrast_loss = self._contrast_loss(tokens)
        total = options.contrast_weight * contrast_loss + options.head_weight * head_loss
        return {"loss": total, "contrast": contrast_loss, "head": head_loss}

    def _contrast_loss(self, tokens: Tensor) -> Tensor:
        """Return the loss between all bona fide tokens and one representative of each attack."""
        options = self.options
        bona_fide, attacks = tokens.chunk(2)  # (n / 2, T, d) each
        if options.contrast == "sample":  # Eq. 3-4 are Eq. 5-7 with one token per image
            bona_fide = bona_fide.mean(1, keepdim=True)
            attacks = attacks.mean(1, keepdim=True)
        anchors = F.normalize(bona_fide, dim=2).flatten(0, 1)  # (n / 2 * T, d)
        pooled = attacks.amax(1) if options.spoof_pooling == "max" else attacks.mean(1)
        representatives = F.normalize(pooled)  # (n / 2, d)
        loss = contrastive_loss(anchors, representatives, options.temperature)
        if options.symmetry == "symmetric":
            return (loss + contrastive_loss(representatives, anchors, options.temperature)) / 2
        return loss
