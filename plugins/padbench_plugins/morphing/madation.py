"""MADation: CLIP's image tower with LoRA (Caldeira and others, WACV Workshops 2025)."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from pad_bench.api import Frames
from pad_bench.training import augment
from pad_bench.training.backbones import Backbone, projection_width
from pad_bench.training.options import FineTuningOptions
from pad_bench.training.recipes import optimiser_for
from pad_bench.training.sampling import Indices, random_indices
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.morphing.options.madation import MadationOptions


class FrozenTower(nn.Module):
    """A backbone in which only LoRA trains. CLIP keeps its projection."""

    def __init__(self, options: FineTuningOptions, pretrained: bool) -> None:
        super().__init__()
        projection = projection_width(options.backbone)
        self.backbone = Backbone(options, pretrained, num_classes=projection)
        self.width = projection or self.backbone.width
        self.backbone.net.get_classifier().requires_grad_(False)
        self.has_lora = options.effective_lora_rank() > 0
        if not self.has_lora:
            self.backbone.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """Without LoRA, stay in evaluation mode, so that a CNN keeps its batch statistics."""
        return super().train(mode and self.has_lora)

    def forward(self, images: Tensor) -> Tensor:
        """Return the images' embeddings at unit length."""
        return F.normalize(self.backbone(images))


class Madation(TorchDetector):
    options_class = MadationOptions
    options: MadationOptions

    def build(self, pretrained: bool) -> nn.Module:
        tower = FrozenTower(self.options, pretrained)
        return nn.Sequential(OrderedDict(tower=tower, head=nn.Linear(tower.width, 2)))

    def make_optimisers(self) -> dict[str, Optimizer]:
        """Give each part an optimiser, as each has its own rate and is clipped on its own."""
        return {
            "lora": self._optimiser(self.network.tower, self.options.learning_rate),
            "head": self._optimiser(self.network.head, self.options.head_learning_rate),
        }

    def _optimiser(self, part: nn.Module, rate: float) -> Optimizer:
        if self.options.optimiser != "adamw":
            return optimiser_for(part, self.options.model_copy(update={"learning_rate": rate}))
        return torch.optim.AdamW(part.parameters(), rate, weight_decay=self.options.weight_decay)

    def draw_batches(self, frames: Frames, rng: np.random.Generator) -> Iterator[Indices]:
        if self.options.balance_by:
            return super().draw_batches(frames, rng)
        return random_indices(frames, 2 * self.options.frames_per_class, rng)

    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        return augment.flip(images, rng), is_attack

    def loss(self, outputs: Tensor, is_attack: Tensor) -> Tensor:
        """Return the mean of two binary cross-entropies, one on each class's logit."""
        one_hot = torch.stack([1 - is_attack, is_attack], dim=1)
        return F.binary_cross_entropy_with_logits(outputs, one_hot)

    def scores(self, outputs: Tensor) -> Tensor:
        return outputs[:, 1] - outputs[:, 0]
