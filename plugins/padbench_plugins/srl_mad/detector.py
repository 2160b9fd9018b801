"""SRL-MAD as a detector: training on bona fide faces, fixing the score's sign, and scoring."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.torch import load_model, save_model
from scipy.ndimage import gaussian_filter
from torch import Tensor

from pad_bench.api import Context, Explanation, Frames, Pixels, Scores
from pad_bench.training import loop
from pad_bench.training.checkpoint import Checkpoint
from padbench_plugins.srl_mad.features import Features, Reader
from padbench_plugins.srl_mad.network import Network
from padbench_plugins.srl_mad.options import SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Floats

WEIGHTS = "weights.safetensors"
PROBES = 512
"""At most this many training images decide the sign and show a collapse."""
MIN_SPREAD, MIN_AGREEMENT = 0.5, 0.9


class SrlMad:
    options_class = SrlMadOptions
    features: Features
    network: Network

    def __init__(self, options: SrlMadOptions) -> None:
        self.options = options

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Train for a fixed number of steps and keep the last, so `dev` is not needed."""
        options, rng = self.options, np.random.default_rng(context.seed)
        # The harness does not enlarge small faces, so the crops decide how many rings there are.
        self.features = Features(options, crop_side=train.read(np.array([0])).shape[1])
        torch.manual_seed(context.seed)
        network = self.network = Network(self.features.spectrum, options).to(context.device)
        count, read = self.features.for_training(train, rng, context)
        probes = rng.permutation(count)[:PROBES]
        spread_before = self._rings(read, probes).std(0).mean()

        def draw() -> NDArray[np.intp]:
            return rng.choice(count, min(options.batch, count), replace=False)

        optimiser = torch.optim.Adam(network.parameters(), options.learning_rate, fused=True)
        checkpoint = Checkpoint(context, network, optimiser)
        for _ in range(checkpoint.step):
            draw()
        loop.train(
            lambda: network.loss(read(draw())), optimiser, options.steps, context, checkpoint
        )

        spread = float(self._rings(read, probes).std(0).mean() / spread_before)
        self._calibrate(self._rings(read, np.arange(count)))
        agreement = self._probe_sign(train, rng, context.device)
        context.note(
            f"SRL-MAD (padbench variant), {options.projection} projection of {network.rings} "
            f"rings: spread ratio {spread:.2f}; blur raises the score of {agreement:.0%} of the "
            "probes."
        )
        if spread < MIN_SPREAD:
            context.warn(f"COLLAPSED FIT: the ring descriptor kept {spread:.0%} of its spread.")
        if agreement < MIN_AGREEMENT:
            context.warn("The blur probes do not agree with the score's sign.")

    def score(self, images: Pixels, context: Context) -> Scores:
        latent = self._latent(self._features(images, context))
        return ((latent - self.network.centre) * self.network.scale).double().cpu().numpy()

    @torch.no_grad()
    def embed(self, images: Pixels, context: Context) -> Floats:
        return self.network.project(self._features(images, context)).cpu().numpy()

    @torch.no_grad()
    def explain(self, images: Pixels, context: Context) -> list[Explanation]:
        rings = self.network.project(self._features(images, context))
        bands = self.network.band_values(rings).cpu().numpy()
        greys = (self.features.grey(self.features.window(image)) for image in images)
        maps = list(map(self.features.spectrum.picture, greys))
        axes = "Ring, in cycles per crop", "Residual log magnitude"
        return [
            Explanation("Residual spectrum", "map", np.array(maps)),
            Explanation("Ring profile", "curve", rings.cpu().numpy(), axes),
            Explanation(
                "Band responses", "values", bands, ["low band", "middle band", "high band"]
            ),
        ]

    def save(self, folder: Path) -> None:
        save_model(self.network, str(folder / WEIGHTS), {"crop_side": str(self.features.crop_side)})

    @classmethod
    def load(cls, folder: Path, options: SrlMadOptions) -> Self:
        with safe_open(folder / WEIGHTS, "pt") as file:
            # A model of padbench 0.2 names no side, as all its crops had the full size.
            crop_side = int((file.metadata() or {}).get("crop_side", options.crop().size))
        detector = cls(options)
        detector.features = Features(options, crop_side)
        detector.network = Network(detector.features.spectrum, options)
        load_model(detector.network, folder / WEIGHTS)
        return detector

    def _features(self, images: Pixels, context: Context) -> Tensor:
        self.network.to(context.device)
        return self.features.of_windows(map(self.features.window, images), context.device)

    @torch.no_grad()
    def _rings(self, read: Reader, indices: NDArray[np.intp]) -> Tensor:
        batches = np.split(indices, range(self.options.batch, len(indices), self.options.batch))
        return torch.cat([self.network.project(read(batch)) for batch in batches])

    @torch.no_grad()
    def _calibrate(self, rings: Tensor) -> None:
        """Scale z by the training set's median and median absolute deviation."""
        latent = self.network.latent(rings)[:, 0]
        deviation = (latent - latent.quantile(0.5)).abs().quantile(0.5)
        if not deviation > 0:
            raise FloatingPointError(
                "The fit collapsed: most training images have one latent value. "
                "Try another seed, or more varied images."
            )
        self.network.centre.fill_(latent.quantile(0.5))
        self.network.scale.fill_(1 / (1.4826 * deviation))

    def _probe_sign(self, train: Frames, rng: np.random.Generator, device: str) -> float:
        """Let blur raise the score, as blending does. Returns the share of probes that rise."""
        changes = []
        for index in rng.permutation(len(train))[:PROBES]:
            grey = self.features.grey(self.features.window(train.read(np.array([index]))[0]))
            pair = self.features.of_greys([grey, gaussian_filter(grey, 1)], device)
            changes.append(self._latent(pair).diff())
        change = torch.cat(changes)
        if self.options.sign == "blur" and change.quantile(0.5) < 0:
            self.network.scale.neg_()
        return float((change * self.network.scale > 0).float().mean())

    @torch.no_grad()
    def _latent(self, features: Tensor) -> Tensor:
        return self.network.latent(self.network.project(features))[:, 0]
