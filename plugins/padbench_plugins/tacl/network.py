"""TACL's network and its training objective."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pad_bench.training.backbones import create_vit
from padbench_plugins.tacl.losses import arcface_loss, contrastive_loss
from padbench_plugins.tacl.options import TaclOptions


class Network(nn.Module):
    """A ViT and one weight vector per class: row 0 is bona fide, row 1 attack."""

    vit: Any
    mean: Tensor
    std: Tensor

    def __init__(self, options: TaclOptions, *, pretrained: bool) -> None:
        super().__init__()
        self.options = options
        self.vit = create_vit(
            options.backbone, options.size, pretrained=pretrained, weights=options.weights
        )
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(self.vit.pretrained_cfg[name]).view(3, 1, 1))
        self.head = nn.Linear(self.vit.num_features, 2, bias=options.head == "cross-entropy")

    def forward(self, images: Tensor) -> Tensor:
        """(n, 3, size, size) in 0..1 to float32 patch tokens (n, T, d), after the final norm."""
        tokens: Tensor = self.vit.forward_features((images - self.mean) / self.std)
        return tokens[:, self.vit.num_prefix_tokens :].float()

    def classify(self, tokens: Tensor) -> Tensor:
        """(n, 2) from each image's mean token: cosines for ArcFace, else logits."""
        features = tokens.mean(1)
        if self.options.head == "arcface":
            return F.linear(F.normalize(features), F.normalize(self.head.weight))
        return F.linear(features, self.head.weight, self.head.bias)

    def loss(self, tokens: Tensor) -> Tensor:
        """The total loss of a batch whose first half is bona fide and second half attacks."""
        options = self.options
        labels = torch.arange(len(tokens), device=tokens.device) // (len(tokens) // 2)
        outputs = self.classify(tokens)
        if options.head == "arcface":
            head = arcface_loss(outputs, labels, options.margin, options.scale)
        else:
            head = F.cross_entropy(outputs, labels)
        return options.contrast_weight * self._contrast(tokens) + options.head_weight * head

    def _contrast(self, tokens: Tensor) -> Tensor:
        options = self.options
        live, spoof = tokens.chunk(2)
        if options.contrast == "sample":  # Eq. 3-4 are Eq. 5-7 with one token per image
            live, spoof = live.mean(1, keepdim=True), spoof.mean(1, keepdim=True)
        live = F.normalize(live, dim=2).flatten(0, 1)
        spoof = F.normalize(spoof.amax(1) if options.spoof_pooling == "max" else spoof.mean(1))
        loss = contrastive_loss(live, spoof, options.temperature)
        if options.symmetry == "symmetric":
            return (loss + contrastive_loss(spoof, live, options.temperature)) / 2
        return loss
