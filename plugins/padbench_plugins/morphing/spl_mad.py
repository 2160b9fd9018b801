"""SPL-MAD: self-paced learning (Fang, Boutros and Damer, IJCB 2022).

An autoencoder learns from unlabelled faces. Its authors found that morphs are easier to reconstruct
than bona fide faces, so a low error means a morph, and training leaves out the easiest images.
"""

import torch
from torch import Generator, Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pad_bench.training import augment
from pad_bench.training.batches import Batch
from pad_bench.training.modes import evaluating
from pad_bench.training.recipes import optimiser_for, schedule_for
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.morphing.options.spl_mad import SplMadOptions

EPOCHS, RATE_FACTOR_PER_EPOCH = 25, 0.98
"""The steps are divided into this many epochs, whatever the size of the training set."""
FIRST_DEVIATIONS, LAST_DEVIATIONS = 4, 1
"""How many standard deviations below the batch's mean error an image counts as too easy."""
MIN_EASY_ERROR = 0.1


class Autoencoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        layers = [_block(3, width)]
        for channels in (width, 2 * width, 4 * width):
            layers += [nn.MaxPool2d(2), _block(channels, 2 * channels)]
        for channels in (8 * width, 4 * width, 2 * width):
            doubling = nn.ConvTranspose2d(channels, channels, 3, 2, padding=1, output_padding=1)
            layers += [doubling, _block(channels, channels // 2)]
        self.layers = nn.Sequential(*layers, nn.Conv2d(width, 3, 1))

    def forward(self, images: Tensor) -> Tensor:
        """Return each image's squared error, summed over its values, which are in -1..1."""
        values = 2 * images - 1
        differences: Tensor = self.layers(values) - values
        return differences.square().sum((1, 2, 3))


def _block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()),
        *(nn.Conv2d(outputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()),
    )


class SplMad(TorchDetector):
    options_class = SplMadOptions
    options: SplMadOptions

    def build(self, pretrained: bool) -> Autoencoder:
        return Autoencoder(self.options.width)

    def make_optimisers(self) -> Optimizer:
        optimiser = optimiser_for(self.network, self.options)
        if self.options.optimiser == "sgd":
            optimiser.param_groups[0]["nesterov"] = True
        return optimiser

    def make_schedule(self, optimiser: Optimizer) -> LRScheduler | None:
        def factor(step: int) -> float:
            return RATE_FACTOR_PER_EPOCH ** (step * EPOCHS // self.options.steps)

        return schedule_for(optimiser, self.options, factor)

    def batch_loss(self, batch: Batch) -> dict[str, Tensor]:
        options, images = self.options, augmented(batch.images, batch.rng)
        paced_steps = batch.step - round(options.self_paced_from * batch.steps)
        weights = torch.ones(len(images), device=images.device)
        # A validation takes the plain error. The weighted one measures only the errors' spread.
        if options.self_paced and paced_steps >= 0 and self.network.training:
            with evaluating(self.network):
                weights = self_paced_weights(self.network(images), options.pace * paced_steps)
        loss = (weights * self.network(images)).sum() / images.numel()
        return {"loss": loss, "mean_weight": weights.mean()}

    def scores(self, outputs: Tensor) -> Tensor:
        return -outputs


def self_paced_weights(errors: Tensor, rise: float) -> Tensor:
    """Return 0 for the images that are too easy, and for the others a weight that nears 1.

    `rise` is the number of standard deviations by which the limit for easy images has risen.
    """
    deviations = max(FIRST_DEVIATIONS - rise, LAST_DEVIATIONS)
    limit = (errors.mean() - deviations * errors.std()).clamp(min=MIN_EASY_ERROR)
    return (1 - limit / errors).relu()


def augmented(images: Tensor, rng: Generator) -> Tensor:
    images = augment.flip(images, rng)
    moved = augment.shift_and_scale(images, rng, shift=0.05, scale=0.05)
    images = augment.at_random(moved, images, rng)
    recoloured = augment.colour_jitter(images, rng, strength=0.1, hue=0.1)
    return augment.at_random(recoloured, images, rng)
