"""SelfMAD (Ivanovska, Todorov, Damer, Jain, Peer and Štruc, FG 2025).

A classifier learns to tell bona fide faces from pseudo-morphs that were made of the same faces.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pad_bench.api import Context, Frames
from pad_bench.training.backbones import Backbone
from pad_bench.training.batches import Batch
from pad_bench.training.loop import Loss
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.pseudo_morphs import MorphRecipe, face_window, morph_pairs
from pad_bench.training.recipes import schedule_for
from pad_bench.training.sharpness_aware import sharpness_aware_update
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.morphing.options.selfmad import SelfMadOptions

FALLING_RATE_SHARE = 0.25
"""The learning rate falls linearly to 0 in this last share of the steps."""


class Network(nn.Module):
    def __init__(self, options: SelfMadOptions, pretrained: bool) -> None:
        super().__init__()
        self.options = options
        self.backbone = Backbone(options, pretrained, num_classes=2)

    def forward(self, images: Tensor, *, is_window: bool = False) -> Tensor:
        """Return the logits of bona fide and morph, for whole crops or the generator's windows."""
        if not is_window:
            images = face_window(images, self.options.crop_scale)
        if self.options.normalise or self.options.foundation:
            images = self.backbone.normalise(images)
        logits: Tensor = self.backbone.net(images)
        return logits


class SelfMad(TorchDetector):
    options_class: ClassVar[type[SelfMadOptions]] = SelfMadOptions
    options: SelfMadOptions
    makes_own_attacks = True
    morph_recipe = MorphRecipe()

    def prepare_training(self, train: Frames, context: Context) -> Mapping[str, Any]:
        context.note("The pseudo-morphs' masks are ellipses, where the release uses landmarks.")
        return {}

    def build(self, pretrained: bool) -> nn.Module:
        return Network(self.options, pretrained)

    def make_schedule(self, optimiser: Optimizer) -> LRScheduler | None:
        def factor(step: int) -> float:
            return min(1, (1 - step / self.options.steps) / FALLING_RATE_SHARE)

        return schedule_for(optimiser, self.options, factor)

    def training_step(self, batch: Batch, optimisers: Optimisers) -> Loss:
        compute_loss = self._loss_on_new_morphs(batch)
        return sharpness_aware_update(compute_loss, optimisers, self.options.sam_radius)

    def batch_loss(self, batch: Batch) -> Loss:
        return self._loss_on_new_morphs(batch)()

    def _loss_on_new_morphs(self, batch: Batch) -> Callable[[], Loss]:
        """Make the batch's morphs once, and return a function that computes their loss."""
        pairs = morph_pairs(batch.images, batch.rng, self.options.crop_scale, self.morph_recipe)
        windows = torch.cat([pairs.bona_fide, pairs.morphs])
        labels = torch.cat([batch.is_attack, torch.ones_like(batch.is_attack)]).long()
        face_masks = pairs.face_masks.repeat(2, 1, 1, 1)
        return lambda: self.pair_loss(self.network(windows, is_window=True), labels, face_masks)

    def pair_loss(self, outputs: Any, labels: Tensor, face_masks: Tensor) -> Loss:
        return F.cross_entropy(outputs, labels)

    def scores(self, outputs: Any) -> Tensor:
        return torch.sub(outputs[:, 1], outputs[:, 0])
