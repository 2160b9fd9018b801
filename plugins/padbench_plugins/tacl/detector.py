"""The TACL detector: its training views, its score and its explanations."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor
from torch.nn import functional as F

from pad_bench.api import Context, Explanation, Pixels
from pad_bench.training import augment
from pad_bench.training.device import as_float64, as_images
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.tacl.network import Network
from padbench_plugins.tacl.options import TaclOptions


class Tacl(TorchDetector):
    """A detector whose network outputs patch tokens (n, T, d). The head is applied afterwards."""

    options_class = TaclOptions
    scores_in_mixed_precision = True
    options: TaclOptions
    network: Network

    def build(self, pretrained: bool) -> Network:
        return Network(self.options, pretrained=pretrained and self.options.pretrained)

    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        return two_views(images, rng), is_attack.repeat_interleave(2)

    def loss(self, outputs: Tensor, is_attack: Tensor) -> dict[str, Tensor]:
        """Return the loss and its terms. They need no labels, as the first half is bona fide."""
        return self.network.loss(outputs)

    def scores(self, outputs: Tensor) -> Tensor:
        """Return the head's attack output minus its bona fide output.

        A softmax would saturate, and give many images the same score.
        """
        bona_fide, attack = as_float64(self.network.classify(outputs)).unbind(1)
        return attack - bona_fide

    @torch.no_grad()
    def embed(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        """Return each image's mean token at unit length, as (n, d)."""
        return F.normalize(self._tokens(images, context).mean(1)).cpu().numpy()

    def explain(self, images: Pixels, context: Context) -> list[Explanation]:
        """Return two maps over the patches: Grad-CAM, and the score of each token on its own.

        Grad-CAM uses the output of the first normalisation layer of the ViT's last block.
        """
        vit = self.network.vit
        captured = []

        def capture(module: object, arguments: object, output: Tensor) -> Tensor:
            """Make this output a leaf of the graph, so that gradients start here."""
            captured.append(output.detach().requires_grad_())
            return captured[0]

        with vit.blocks[-1].norm1.register_forward_hook(capture):
            tokens = self._tokens(images, context)
        activations = captured[0]
        (gradients,) = torch.autograd.grad(self.scores(tokens).sum(), activations)
        patches = slice(vit.num_prefix_tokens, None)  # all tokens but the class token and the like
        channel_weights = gradients[:, patches].mean(1, keepdim=True)
        grad_cam = (channel_weights * activations[:, patches]).sum(2).relu()

        # Score each token as if it were a whole image: (n, T, d) becomes (n * T, 1, d).
        token_scores = self.scores(tokens.flatten(0, 1)[:, None])
        side = math.isqrt(tokens.shape[1])

        def overlay(title: str, values: Tensor) -> Explanation:
            return Explanation(title, "overlay", values.detach().view(-1, side, side).cpu().numpy())

        return [overlay("Grad-CAM", grad_cam), overlay("Score of each token", token_scores)]

    def _tokens(self, images: Pixels, context: Context) -> Tensor:
        """Return the images' patch tokens (n, T, d), with the network's weights frozen."""
        network = self.network.to(context.device).eval().requires_grad_(False)
        return network.forward(as_images(torch.from_numpy(images), context.device))


def two_views(images: Tensor, rng: Generator) -> Tensor:
    """Return a cropped and a rotated view of each of n images, as (2n, 3, size, size).

    An image's two views are adjacent, so the bona fide views still come before the attacks.
    """
    cropped = augment.colour_jitter(augment.resized_crop(images, rng), rng)
    rotated = augment.rotation(images, rng)
    return torch.stack([cropped, rotated], dim=1).flatten(0, 1)
