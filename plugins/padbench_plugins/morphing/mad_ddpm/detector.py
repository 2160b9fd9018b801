"""The MAD-DDPM detector: its two branches, their training and their score."""

from functools import partial
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pad_bench.training.backbones import map_backbone
from pad_bench.training.batches import Batch
from pad_bench.training.device import in_mixed_precision
from pad_bench.training.recipes import optimiser_for, schedule_for
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.morphing.mad_ddpm import diffusion
from padbench_plugins.morphing.mad_ddpm.options import MadDdpmOptions
from padbench_plugins.morphing.mad_ddpm.unet import Level, UNet

IMAGENET_MEAN, IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FEATURE_SIDE = 32
BETAS, EPSILON = (0.95, 0.999), 1e-6
WARMUP_FACTOR, HALF_RATE_STEP = 0.99, 20_000


class Pixels(nn.Module):
    """Prepares the image branch's input."""

    mean: Tensor
    sd: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1))
        self.register_buffer("sd", torch.tensor(IMAGENET_SD).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (_resized(images, self.size) - self.mean) / self.sd


class Features(nn.Module):
    """Prepares the feature branch's input: the maps of the whole crop and of its four quarters."""

    def __init__(self, options: MadDdpmOptions, pretrained: bool) -> None:
        super().__init__()
        self.size = options.size
        self.backbone = map_backbone(options, pretrained).requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        """Stay in evaluation mode, so that the frozen backbone keeps its batch statistics."""
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        quarters = [quarter for half in images.chunk(2, dim=2) for quarter in half.chunk(2, dim=3)]
        maps = [self.backbone(part)[0] for part in [_resized(images, self.size), *quarters]]
        # As in the release, the values are cut into squares in the order that they have in memory.
        values = torch.stack(maps, dim=1).flatten(1)
        values = F.pad(values, (0, -values.shape[1] % FEATURE_SIDE**2))
        return torch.unflatten(values, 1, (-1, FEATURE_SIDE, FEATURE_SIDE))


class Branch(nn.Module):
    scoring_noise: Tensor
    """The noise that every image gets in scoring, so that a score depends on the image alone."""

    def __init__(self, prepare: nn.Module, options: MadDdpmOptions) -> None:
        super().__init__()
        self.prepare = prepare
        size = options.crop().size
        shape = prepare(torch.zeros(1, 3, size, size)).shape
        self.register_buffer("scoring_noise", torch.randn(shape))
        has_attention = [False, options.attention, options.attention]
        levels = list(map(Level, options.widths, options.blocks, has_attention))
        self.unet = UNet(shape[1], levels, options.conditioning_width)
        self.noise_levels = diffusion.noise_levels(options.score_sigma, options.score_levels)

    def forward(self, images: Tensor) -> Tensor:
        """Return each image's mean squared error after noise has been added and removed."""
        clean: Tensor = self.prepare(images)
        noisy = clean + self.noise_levels[0] * self.scoring_noise
        restored = diffusion.restore(self.unet, noisy, self.noise_levels)
        return (restored - clean).square().mean((1, 2, 3))


class Network(nn.Module):
    def __init__(self, options: MadDdpmOptions, pretrained: bool) -> None:
        super().__init__()
        self.branches = nn.ModuleDict({"image": Branch(Pixels(options.size), options)})
        if options.has_feature_branch:
            self.branches["features"] = Branch(Features(options, pretrained), options)

    def forward(self, images: Tensor) -> Tensor:
        return torch.stack([branch(images) for branch in self.branches.values()]).sum(0)


class MadDdpm(TorchDetector):
    options_class = MadDdpmOptions
    options: MadDdpmOptions

    def build(self, pretrained: bool) -> Network:
        return Network(self.options, pretrained)

    def make_optimisers(self) -> dict[str, Optimizer]:
        return {name: self._optimiser(each.unet) for name, each in self.network.branches.items()}

    def _optimiser(self, unet: nn.Module) -> Optimizer:
        options = self.options
        if options.optimiser != "adamw":
            return optimiser_for(unet, options)
        return torch.optim.AdamW(
            unet.parameters(), options.learning_rate, BETAS, EPSILON, options.weight_decay
        )

    def make_schedule(self, optimiser: Optimizer) -> LRScheduler | None:
        def factor(step: int) -> float:
            return (1 - WARMUP_FACTOR ** (step + 1)) / (1 + step / HALF_RATE_STEP)

        return schedule_for(optimiser, self.options, factor)

    def batch_loss(self, batch: Batch) -> dict[str, Tensor]:
        """Return each branch's loss. They share no parameter, so their sum trains them apart."""
        device, losses = batch.context.device, {}
        for name, branch in self.network.branches.items():
            clean = in_mixed_precision(device, branch.prepare, batch.images)
            sigmas = diffusion.draw_sigmas(len(clean), batch.rng).to(device, non_blocking=True)
            predict = partial(in_mixed_precision, device, branch.unet)
            losses[name] = diffusion.denoising_loss(predict, clean, torch.randn_like(clean), sigmas)
        return losses


def _resized(images: Tensor, size: int) -> Tensor:
    """Return the images at the size, which is theirs or half of theirs."""
    return F.avg_pool2d(images, int(images.shape[-1]) // size)
