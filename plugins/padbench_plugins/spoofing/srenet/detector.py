"""The SRENet detector: its options, its augmentation and its training step."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Generator, Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pad_bench.api import Context, Frames
from pad_bench.training import augment
from pad_bench.training.batches import Batch
from pad_bench.training.device import in_mixed_precision
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.recipes import optimiser_for, schedule_for
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.spoofing.srenet.losses import restored, srenet_losses, srenet_scores
from padbench_plugins.spoofing.srenet.network import Discriminator, Estimator, Maps
from padbench_plugins.spoofing.srenet.options import SrenetOptions
from padbench_plugins.spoofing.srenet.targets import covers_by_species, depth_targets, dome

RATE_FACTOR, FIRST_RATE_DROP, RATE_DROP_EVERY = 0.89, 1000, 3000


class Network(nn.Module):
    def __init__(self, options: SrenetOptions) -> None:
        super().__init__()
        self.estimator = Estimator()
        self.discriminators = nn.ModuleList(
            Discriminator(2**index, options.discriminator_blocks)
            for index in range(options.discriminators)
        )
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = options.norm_momentum

    def forward(self, images: Tensor) -> Maps:
        return self.estimator.forward(images)


class Srenet(TorchDetector):
    options_class = SrenetOptions
    options: SrenetOptions
    network: Network
    scoring_batch_size = 32

    def prepare_training(self, train: Frames, context: Context) -> Mapping[str, Any]:
        context.note("SRENet's depth target is a fixed dome, where the release uses 68 landmarks.")
        return {"covers": covers_by_species(train)}

    def build(self, pretrained: bool) -> Network:
        return Network(self.options)

    @property
    def parameter_count(self) -> int:
        """The number of parameters that score, which leaves out the discriminators'."""
        return sum(parameter.numel() for parameter in self.network.estimator.parameters())

    def make_optimisers(self) -> dict[str, Optimizer]:
        estimator = self.network.estimator
        others = nn.ModuleList(
            part for part in estimator.children() if part is not estimator.region
        )
        return {
            "main": optimiser_for(others, self.options),
            "region": optimiser_for(estimator.region, self.options),
            "discriminators": optimiser_for(self.network.discriminators, self.options),
        }

    def make_schedule(self, optimiser: Optimizer) -> LRScheduler | None:
        def factor(step: int) -> float:
            return RATE_FACTOR ** (1 + (step - FIRST_RATE_DROP) // RATE_DROP_EVERY)

        return schedule_for(optimiser, self.options, factor)

    def training_step(self, batch: Batch, optimisers: Optimisers) -> dict[str, Tensor]:
        losses = self.batch_loss(batch)
        optimisers.backward(losses["region"], "region", retain_graph=True)
        if batch.step % 2 == 0:
            optimisers.backward(losses["discriminators"], "discriminators", retain_graph=True)
        optimisers.backward(losses["loss"], "main")
        optimisers.step()
        return losses

    def batch_loss(self, batch: Batch) -> dict[str, Tensor]:
        images, domes = augmented(batch.images, batch.rng)
        table = torch.tensor(self.prepared["covers"]).to(images.device, non_blocking=True)
        covers = table[batch.groups("species")] * batch.is_attack.long()
        maps = self.network(images)

        half = len(images) // 2
        rated = torch.cat([images[:half], restored(images, maps)[half:]])
        ratings = [
            in_mixed_precision(batch.context.device, discriminator, rated)
            for discriminator in self.network.discriminators
        ]
        return srenet_losses(images, maps, depth_targets(domes, covers), ratings)

    def scores(self, outputs: Maps) -> Tensor:
        return srenet_scores(outputs)


def augmented(images: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """Return the images moved and recoloured a little, and the domes that were moved with them."""
    domes = dome(images.shape[-1], images.device).expand_as(images[:, :1])
    layers = augment.flip(torch.cat([images, domes], dim=1), rng)
    images, domes = augment.shift_and_scale(layers, rng, shift=0.025, scale=0.07).split([3, 1], 1)

    draws = 2 * torch.rand(len(images), 4, 1, 1, generator=rng) - 1
    contrast, offsets = draws.to(images.device, non_blocking=True).split([1, 3], dim=1)
    means = images.mean((2, 3), keepdim=True)
    recoloured = means.lerp(images, 1 + 0.1 * contrast) + 0.03 * offsets
    return augment.at_random(recoloured.clamp(0, 1), images, rng), domes
