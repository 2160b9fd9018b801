"""TACL as a detector."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor
from torch.nn import functional as F

from pad_bench.api import Context, Explanation, Pixels
from pad_bench.training import augment
from pad_bench.training.device import as_images
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.tacl.network import Network
from padbench_plugins.tacl.options import TaclOptions


class Tacl(TorchDetector):
    options_class = TaclOptions
    scores_in_mixed_precision = True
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

    @torch.no_grad()
    def embed(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        return F.normalize(self._tokens(images, context).mean(1)).cpu().numpy()

    def explain(self, images: Pixels, context: Context) -> list[Explanation]:
        """Grad-CAM where the last block begins, and the head applied to each token on its own."""
        vit, inputs = self.network.vit, []

        def keep(module: object, arguments: object, output: Tensor) -> Tensor:
            inputs.append(output.detach().requires_grad_())
            return inputs[0]

        with vit.blocks[-1].norm1.register_forward_hook(keep):
            tokens = self._tokens(images, context)
        (slopes,) = torch.autograd.grad(self.scores(tokens).sum(), inputs[0])
        slopes, before = (each[:, vit.num_prefix_tokens :] for each in (slopes, inputs[0]))
        cam = (slopes.mean(1, keepdim=True) * before).sum(2).relu()
        alone = self.scores(tokens.flatten(0, 1)[:, None])
        side = math.isqrt(tokens.shape[1])
        return [
            Explanation(title, "overlay", values.detach().view(-1, side, side).cpu().numpy())
            for title, values in {"Grad-CAM": cam, "Score of each token": alone}.items()
        ]

    def _tokens(self, images: Pixels, context: Context) -> Tensor:
        network = self.network.to(context.device).eval().requires_grad_(False)
        return network.forward(as_images(torch.from_numpy(images), context.device))


def two_views(images: Tensor, rng: Generator) -> Tensor:
    """Two views of each image, side by side, so that the classes keep their order."""
    cropped = augment.colour_jitter(augment.resized_crop(images, rng), rng)
    return torch.stack([cropped, augment.rotation(images, rng)], dim=1).flatten(0, 1)
