"""TACL as a detector."""

import torch
from torch import Generator, Tensor

from pad_bench.training import augment
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.tacl.network import Network
from padbench_plugins.tacl.options import TaclOptions


class Tacl(TorchDetector):
    options_class = TaclOptions
    options: TaclOptions
    network: Network

    def build(self, pretrained: bool) -> Network:
        return Network(self.options, pretrained=pretrained and self.options.pretrained)

    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        return two_views(images, rng), is_attack.repeat_interleave(2)

    def loss(self, outputs: Tensor, is_attack: Tensor) -> Tensor:
        return self.network.loss(outputs)

    def scores(self, outputs: Tensor) -> Tensor:
        """The attack output minus the bona fide one. A softmax would saturate into ties."""
        bona_fide, attack = self.network.classify(outputs).double().unbind(1)
        return attack - bona_fide


def two_views(images: Tensor, rng: Generator) -> Tensor:
    """Two views of each image, side by side, so that the classes keep their order."""
    cropped = augment.colour_jitter(augment.resized_crop(images, rng), rng)
    return torch.stack([cropped, augment.rotation(images, rng)], dim=1).flatten(0, 1)
