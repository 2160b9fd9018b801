"""SSDG-R: single-side domain generalisation (Jia, Zhang, Shan and Chen, CVPR 2020).

A discriminator and a triplet loss make the bona fide faces of all domains alike. The attacks of
each domain stay apart.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pad_bench.api import Context, Frames
from pad_bench.training import augment
from pad_bench.training.backbones import Backbone
from pad_bench.training.batches import Batch
from pad_bench.training.gradient_reversal import reverse_gradient
from pad_bench.training.loop import Loss
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.recipes import schedule_for
from pad_bench.training.sampling import Indices, balanced_indices
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.spoofing.domains import domains_of, prepare_domains
from padbench_plugins.spoofing.options.ssdg import SsdgOptions

EMBEDDING_WIDTH = 512


class Network(nn.Module):
    def __init__(self, options: SsdgOptions, pretrained: bool, domain_count: int) -> None:
        super().__init__()
        self.backbone = Backbone(options, pretrained)
        if options.random_last_stage and hasattr(self.backbone.net, "layer4"):
            self.backbone.net.layer4 = Backbone(options, False, zero_init_last=False).net.layer4
        self.embed = _hidden_layer(self.backbone.width, weight_sd=0.005, bias=0.1)
        self.classifier = _linear(EMBEDDING_WIDTH, 2, weight_sd=0.01)
        self.discriminator = nn.Sequential(
            _hidden_layer(EMBEDDING_WIDTH, weight_sd=0.01),
            _linear(EMBEDDING_WIDTH, domain_count, weight_sd=0.3),
        )
        self.normalise_classifier()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits (n, 2) of bona fide and attack, and the features (n, 512)."""
        features = shortened(self.embed(self.backbone(images)))
        return self.classifier(features), features

    @torch.no_grad()
    def normalise_classifier(self) -> None:
        """Set each feature's pair of weights to length 1. The release does not do so per class."""
        self.classifier.weight.copy_(F.normalize(self.classifier.weight, dim=0))


class Ssdg(TorchDetector):
    options_class = SsdgOptions
    options: SsdgOptions
    network: Network

    def prepare_training(self, train: Frames, context: Context) -> Mapping[str, Any]:
        return prepare_domains(
            train, self.options, context, with_one_domain="SSDG's discriminator is left out"
        )

    def build(self, pretrained: bool) -> Network:
        return Network(self.options, pretrained, len(self.prepared["domains"]))

    @property
    def parameter_count(self) -> int:
        """The number of parameters that score, which leaves out the discriminator's."""
        unused = self.network.discriminator.parameters()
        return super().parameter_count - sum(parameter.numel() for parameter in unused)

    def make_schedule(self, optimiser: Optimizer) -> LRScheduler | None:
        drop_step = self.options.rate_drop_at * self.options.steps
        return schedule_for(optimiser, self.options, lambda step: 1 if step < drop_step else 0.1)

    def draw_batches(self, frames: Frames, rng: np.random.Generator) -> Iterator[Indices]:
        by = self.options.balance_by or self.options.domain_by
        return balanced_indices(frames, self.options.frames_per_class, rng, by=by)

    def training_step(self, batch: Batch, optimisers: Optimisers) -> Loss:
        loss = super().training_step(batch, optimisers)
        self.network.normalise_classifier()
        return loss

    def batch_loss(self, batch: Batch) -> dict[str, Tensor]:
        options, is_attack = self.options, batch.is_attack.long()
        domains = domains_of(batch, options, self.prepared["domains"])
        logits, features = self.network(augment.flip(batch.images, batch.rng))

        # All bona fide images are group 0. A pseudo-attack has the species -1.
        attack_groups = domains if options.attack_groups == "domain" else batch.groups("species")
        groups = is_attack * (2 + attack_groups)
        terms = {
            "class": F.cross_entropy(logits, is_attack),
            "triplet": triplet_loss(features, groups, options.triplet_margin),
        }
        total = terms["class"] + options.triplet_weight * terms["triplet"]
        if len(self.prepared["domains"]) > 1:
            bona_fide = slice(options.frames_per_class)  # the first half of the batch
            strength = reversal_strength(batch.progress)
            guesses = self.network.discriminator(reverse_gradient(features[bona_fide], strength))
            terms["domain"] = F.cross_entropy(guesses, domains[bona_fide])
            total = total + options.domain_weight * terms["domain"]
        return {"loss": total, **terms}

    def scores(self, outputs: list[Tensor]) -> Tensor:
        logits, _ = outputs
        return logits[:, 1] - logits[:, 0]


def shortened(embeddings: Tensor) -> Tensor:
    """Divide each row by the square root of twice its length. The paper divides by the length."""
    return embeddings / torch.sqrt(2 * embeddings.norm(dim=1, keepdim=True).clamp(min=1e-12))


def triplet_loss(features: Tensor, groups: Tensor, margin: float) -> Tensor:
    """Return the mean shortfall of the triplets that miss the margin, or 0 if none does.

    A triplet is an anchor, a positive from the anchor's group, and a negative from another group.
    """
    distances: Tensor = (features[:, None] - features).norm(dim=2)  # whose gradient at 0 is 0
    is_same_group = groups[:, None] == groups
    is_self = torch.eye(len(groups), dtype=torch.bool, device=groups.device)
    # The three axes are the anchor, the positive and the negative.
    is_triplet = (is_same_group & ~is_self)[:, :, None] & ~is_same_group[:, None, :]
    shortfalls = is_triplet * (distances[:, :, None] - distances[:, None, :] + margin).relu()
    return shortfalls.sum() / shortfalls.count_nonzero().clamp(min=1)


def reversal_strength(progress: float) -> float:
    """Return the factor of the reversed gradient, which rises from 0 to nearly 1."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


def _hidden_layer(inputs: int, weight_sd: float, bias: float = 0) -> nn.Module:
    layer = _linear(inputs, EMBEDDING_WIDTH, weight_sd, bias)
    return nn.Sequential(layer, nn.ReLU(), nn.Dropout(0.5))


def _linear(inputs: int, outputs: int, weight_sd: float, bias: float = 0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=weight_sd)
    nn.init.constant_(layer.bias, bias)
    return layer
