"""SA-FAS: separability and alignment (Sun, Liu, Liu, Li and Chu, CVPR 2023).

A contrastive loss keeps the domains apart. Each domain has its own linear classifier, and the
classifiers are slowly turned towards each other.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pad_bench.api import Context, Frames, UserError
from pad_bench.training import augment
from pad_bench.training.backbones import Backbone
from pad_bench.training.batches import Batch
from pad_bench.training.loop import Loss
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.recipes import schedule_for
from pad_bench.training.sampling import Indices, random_indices
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.spoofing.domains import domains_of, prepare_domains
from padbench_plugins.spoofing.options.sa_fas import SaFasOptions

BASE_TEMPERATURE = 0.07
"""The release multiplies the contrastive loss by its temperature divided by this one."""
HALVE_RATE_EVERY = 0.4
"""The share of the steps after each of which the learning rate is halved."""
MIN_VIEW_AREA, SCORED_AREA = 0.2, 0.9


class Network(nn.Module):
    def __init__(self, options: SaFasOptions, pretrained: bool, domain_count: int) -> None:
        super().__init__()
        self.backbone = Backbone(options, pretrained)
        self.heads = nn.Linear(self.backbone.width, domain_count)  # one row for each domain

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return each domain's logit of an attack (n, domains), and the features (n, width)."""
        if not self.training:
            images = central_square(images)
        features = self.backbone(images)
        return self.heads(features), features


class SaFas(TorchDetector):
    options_class = SaFasOptions
    options: SaFasOptions
    network: Network

    def prepare_training(self, train: Frames, context: Context) -> Mapping[str, Any]:
        prepared = prepare_domains(
            train, self.options, context, with_one_domain="SA-FAS has no classifiers to align"
        )
        domains = train.groups(self.options.domain_by)
        if not np.intersect1d(domains[train.is_attack], domains[~train.is_attack]).size:
            raise UserError(
                f"No {self.options.domain_by} in the training set has both classes, so SA-FAS "
                "cannot train a classifier for each. Set domain_by to another attribute."
            )
        return prepared

    def build(self, pretrained: bool) -> Network:
        return Network(self.options, pretrained, len(self.prepared["domains"]))

    def make_schedule(self, optimiser: Optimizer) -> LRScheduler | None:
        period = HALVE_RATE_EVERY * self.options.steps
        return schedule_for(optimiser, self.options, lambda step: 0.5 ** int(step / period))

    def draw_batches(self, frames: Frames, rng: np.random.Generator) -> Iterator[Indices]:
        if self.options.balance_by:
            return super().draw_batches(frames, rng)
        return random_indices(frames, 2 * self.options.frames_per_class, rng)

    def training_step(self, batch: Batch, optimisers: Optimisers) -> Loss:
        loss = super().training_step(batch, optimisers)
        weights = self.network.heads.weight
        if len(weights) > 1 and batch.progress >= self.options.align_from:
            with torch.no_grad():
                weights.copy_(aligned(weights, self.options.align_keep))
        return loss

    def batch_loss(self, batch: Batch) -> dict[str, Tensor]:
        options = self.options
        views = turned_squares(batch.images.repeat(2, 1, 1, 1), batch.rng)
        is_attack = batch.is_attack.repeat(2)
        domains = domains_of(batch, options, self.prepared["domains"]).repeat(2)
        logits, features = self.network(views)

        class_loss = mean_head_loss(logits, is_attack, domains)
        contrast = contrastive_loss(features, 2 * domains + is_attack.long(), options.temperature)
        weight = options.contrast_weight * options.temperature / BASE_TEMPERATURE
        return {"loss": class_loss + weight * contrast, "class": class_loss, "contrast": contrast}

    def scores(self, outputs: list[Tensor]) -> Tensor:
        logits, _ = outputs
        return logits.mean(1)


def mean_head_loss(logits: Tensor, is_attack: Tensor, domains: Tensor) -> Tensor:
    """Return the mean over heads of each head's cross-entropy on the images of its own domain."""
    is_own = F.one_hot(domains, logits.shape[1])
    losses = F.binary_cross_entropy_with_logits(
        logits, is_attack[:, None].expand_as(logits), reduction="none"
    )
    return ((losses * is_own).sum(0) / is_own.sum(0).clamp(min=1)).mean()


def contrastive_loss(features: Tensor, groups: Tensor, temperature: float) -> Tensor:
    """Return the supervised contrastive loss. Each group must have at least two members."""
    directions = F.normalize(features)
    is_self = torch.eye(len(groups), dtype=torch.bool, device=groups.device)
    similarities = directions @ directions.T / temperature
    log_totals = similarities.masked_fill(is_self, -math.inf).logsumexp(1)
    is_positive = (groups[:, None] == groups) & ~is_self
    return (log_totals - (similarities * is_positive).sum(1) / is_positive.sum(1)).mean()


def aligned(weights: Tensor, keep: float) -> Tensor:
    """Turn each row towards the other row that is least like it. The rows keep their lengths."""
    directions = F.normalize(weights)
    cosines = (directions @ directions.T).fill_diagonal_(math.inf)
    least_alike = directions[cosines.argmin(1)]
    turned = F.normalize(least_alike.lerp(directions, keep))
    lengths: Tensor = weights.norm(dim=1, keepdim=True)
    return turned * lengths


def turned_squares(images: Tensor, rng: Generator) -> Tensor:
    """Rotate each image by any angle, with black corners, and enlarge a random square of that."""
    angle_draw, area_draw, x_draw, y_draw = torch.rand(4, len(images), generator=rng)
    cos, sin = (math.tau * angle_draw).cos(), (math.tau * angle_draw).sin()
    side = (MIN_VIEW_AREA + (1 - MIN_VIEW_AREA) * area_draw).sqrt()
    x, y = (2 * x_draw - 1) * (1 - side), (2 * y_draw - 1) * (1 - side)
    x_row = [side * cos, -side * sin, x * cos - y * sin]
    y_row = [side * sin, side * cos, x * sin + y * cos]
    return augment.flip(augment.affine_warp(images, x_row, y_row, padding="zeros"), rng)


def central_square(images: Tensor) -> Tensor:
    """Return the middle of each image, enlarged to the full size."""
    size = int(images.shape[-1])
    margin = round(size * (1 - math.sqrt(SCORED_AREA)) / 2)
    middle = images[:, :, margin : size - margin, margin : size - margin]
    return F.interpolate(middle, size, mode="bilinear")
