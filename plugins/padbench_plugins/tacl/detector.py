"""TACL as a detector: training, scoring and storage."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor

from pad_bench.api import Context, Frames, Pixels, Scores
from pad_bench.training import augment, loop
from pad_bench.training.batches import balanced_batches
from pad_bench.training.device import as_images, autocast
from padbench_plugins.tacl.network import Network
from padbench_plugins.tacl.options import TaclOptions

WEIGHTS = "weights.safetensors"


class Tacl:
    options_class = TaclOptions
    network: Network

    def __init__(self, options: TaclOptions) -> None:
        self.options = options

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Train for a fixed number of steps and keep the last, so `dev` is not needed."""
        options = self.options
        torch.manual_seed(context.seed)
        network = self.network = Network(options, pretrained=options.pretrained).to(context.device)
        batches = balanced_batches(train, options.frames_per_class, context)
        rng = torch.Generator().manual_seed(context.seed)

        def next_loss() -> Tensor:
            views = two_views(next(batches), rng)
            with autocast(context.device):
                tokens = network(views)
            return network.loss(tokens)

        optimiser = loop.adamw(network, options.learning_rate, options.weight_decay, (0.9, 0.95))
        loop.train(next_loss, optimiser, options.steps, context)

    def score(self, images: Pixels, context: Context) -> Scores:
        """The attack output minus the bona fide one. A softmax would saturate into ties."""
        network = self.network.to(context.device).eval()
        with torch.inference_mode():
            with autocast(context.device):
                tokens = network(as_images(torch.from_numpy(images), context.device))
            bona_fide, attack = network.classify(tokens).double().unbind(1)
        return (attack - bona_fide).cpu().numpy()

    def save(self, folder: Path) -> None:
        save_model(self.network, str(folder / WEIGHTS))

    @classmethod
    def load(cls, folder: Path, options: TaclOptions) -> Self:
        detector = cls(options)
        detector.network = Network(options, pretrained=False)
        load_model(detector.network, folder / WEIGHTS)
        return detector


def two_views(images: Tensor, rng: torch.Generator) -> Tensor:
    """Two views of each image, side by side, so that the classes keep their order."""
    cropped = augment.colour_jitter(augment.resized_crop(images, rng), rng)
    return torch.stack([cropped, augment.rotation(images, rng)], dim=1).flatten(0, 1)
