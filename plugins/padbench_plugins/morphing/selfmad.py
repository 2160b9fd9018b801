"""SelfMAD (Ivanovska, Todorov, Damer, Jain, Peer and Štruc, FG 2025).

A classifier learns to tell bona fide faces from pseudo-morphs that were made of the same faces.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pad_bench.api import Context, Crop, Frames
from pad_bench.training.backbones import Backbone
from pad_bench.training.batches import Batch
from pad_bench.training.loop import Loss
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.options import FineTuningOptions
from pad_bench.training.pseudo_morphs import MorphRecipe, face_window, morph_pairs
from pad_bench.training.recipes import schedule_for
from pad_bench.training.sharpness_aware import sharpness_aware_update
from pad_bench.training.torch_detector import TorchDetector

FALLING_RATE_SHARE = 0.25
"""The learning rate falls linearly to 0 in this last share of the steps."""


class SelfMadOptions(FineTuningOptions):
    size: int = Field(384, ge=32, le=1024, multiple_of=32)
    crop_scale: float = Field(1.5, ge=1.5, le=4)
    """The side of the crop that morphs are made from, divided by the longer side of the face box.
    The network sees a window of it around the face."""
    backbone: str = "hrnet_w18.ms_aug_in1k"
    steps: int = Field(156_250, ge=1)
    frames_per_class: int = Field(16, ge=1, le=4096)
    """The number of faces in a batch. Each gives a bona fide image and a pseudo-morph."""
    optimiser: Literal["adamw", "adam", "sgd"] = "sgd"
    learning_rate: float = Field(5e-4, gt=0)
    weight_decay: float = Field(0, ge=0)

    sam_radius: float = Field(0.05, ge=0)
    """The radius of sharpness-aware minimisation. 0 turns that off, which halves a step's cost."""
    normalise: bool = False
    """Whether the CNN's input is normalised as it was in pretraining. The release feeds it 0..1. A
    `foundation` model's input is always normalised."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "backbone": "resnet18.a1_in1k",
            "size": 128,
            "steps": 100,
            "frames_per_class": 8,
            "optimiser": "adamw",
            "learning_rate": 1e-3,
            "sam_radius": 0,
            "normalise": True,
        },
    }

    def crop(self) -> Crop:
        """Ask for padding, as the masks need the face to be in the middle of the crop."""
        return Crop(self.size, self.crop_scale, padding="mirror")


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
