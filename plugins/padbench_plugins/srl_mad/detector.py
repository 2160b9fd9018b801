"""SRL-MAD as a detector: training on bona fide faces, fixing the score's sign, and scoring."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_model, save_model
from scipy.ndimage import gaussian_filter
from torch import Tensor

from pad_bench.api import Context, Frames, Pixels, Scores
from pad_bench.training import loop
from padbench_plugins.srl_mad.network import Network
from padbench_plugins.srl_mad.options import JITTER, SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Floats, Spectrum

WEIGHTS = "weights.safetensors"
BT601 = np.array([0.299, 0.587, 0.114], np.float32)
JITTERED_COPIES = 4
PROBES = 512
"""At most this many training images decide the sign and show a collapse."""
LEAST_SPREAD, LEAST_AGREEMENT = 0.5, 0.9

Reader = Callable[[NDArray[np.intp]], Tensor]
"""From the training images' numbers to their features, on the device."""


class SrlMad:
    options_class = SrlMadOptions
    network: Network

    def __init__(self, options: SrlMadOptions) -> None:
        self.options = options
        self.spectrum = Spectrum(options.size, hann=options.window == "hann")

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Train for a fixed number of steps and keep the last, so `dev` is not needed."""
        options, rng = self.options, np.random.default_rng(context.seed)
        torch.manual_seed(context.seed)
        network = self.network = Network(self.spectrum, options).to(context.device)
        count, read = self._training_features(train, rng, context)
        probes = rng.permutation(count)[:PROBES]
        spread_before = self._rings(read, probes).std(0).mean()

        def next_loss() -> Tensor:
            return network.loss(read(rng.choice(count, min(options.batch, count), replace=False)))

        optimiser = torch.optim.Adam(network.parameters(), options.learning_rate, fused=True)
        loop.train(next_loss, optimiser, options.steps, context)

        spread = float(self._rings(read, probes).std(0).mean() / spread_before)
        self._calibrate(self._rings(read, np.arange(count)))
        agreement = self._probe_sign(train, rng, context.device)
        context.note(
            f"SRL-MAD (padbench variant), {options.projection} projection: spread ratio "
            f"{spread:.2f}; blur raises the score of {agreement:.0%} of the probes."
        )
        if spread < LEAST_SPREAD:
            context.warn(f"COLLAPSED FIT: the ring descriptor kept {spread:.0%} of its spread.")
        if agreement < LEAST_AGREEMENT:
            context.warn("The blur probes do not agree with the score's sign.")

    def score(self, images: Pixels, context: Context) -> Scores:
        network = self.network.to(context.device)
        latent = self._latent([self._grey(_window(image)) for image in images], context.device)
        return ((latent - network.centre) * network.scale).double().cpu().numpy()

    def save(self, folder: Path) -> None:
        save_model(self.network, str(folder / WEIGHTS))

    @classmethod
    def load(cls, folder: Path, options: SrlMadOptions) -> Self:
        detector = cls(options)
        detector.network = Network(detector.spectrum, options)
        load_model(detector.network, folder / WEIGHTS)
        return detector

    def _training_features(
        self, train: Frames, rng: np.random.Generator, context: Context
    ) -> tuple[int, Reader]:
        options, device = self.options, context.device
        copies = JITTERED_COPIES if len(train) < options.jitter_below else 0
        views = _views(train, copies, rng, context)
        if options.projection == "mean":
            means = np.array([self._features(self._grey(view)) for view in views])
            return len(means), lambda indices: torch.from_numpy(means[indices]).to(device)

        def halved(view: Pixels) -> NDArray[np.float16]:
            return torch.from_numpy(self._features(self._grey(view))).half().numpy()

        recipe = f"residual {options.window} {options.white}"
        keys = [context.features.keep(recipe, view, halved) for view in views]
        # Reused, since fresh memory of this size costs more than the step that reads it.
        stored = torch.empty(options.batch, *self.spectrum.mask.shape, dtype=torch.float16)
        features = torch.empty_like(stored, dtype=torch.float32, device=device)

        def read(indices: NDArray[np.intp]) -> Tensor:
            batch = stored[: len(indices)]
            context.features.read([keys[index] for index in indices], batch.numpy())
            return features[: len(indices)].copy_(batch.to(device))

        return len(keys), read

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
            grey = self._grey(_window(train.read(np.array([index]))[0]))
            changes.append(self._latent([grey, gaussian_filter(grey, 1)], device).diff())
        change = torch.cat(changes)
        if self.options.sign == "blur" and change.quantile(0.5) < 0:
            self.network.scale.neg_()
        return float((change * self.network.scale > 0).float().mean())

    @torch.no_grad()
    def _latent(self, greys: list[Floats], device: str) -> Tensor:
        features = torch.from_numpy(np.array([self._features(grey) for grey in greys]))
        return self.network.latent(self.network.project(features.to(device)))[:, 0]

    def _features(self, grey: Floats) -> Floats:
        if self.options.projection == "mean":
            return self.spectrum.ring_means(grey)
        return self.spectrum.residual(grey)

    def _grey(self, image: Pixels) -> Floats:
        return np.asarray(image.astype(np.float32) @ (BT601 * (self.options.white / 255)))


def _window(image: Pixels, top: int = JITTER, left: int = JITTER) -> Pixels:
    size = len(image) - 2 * JITTER
    return image[top : top + size, left : left + size]


def _views(
    train: Frames, copies: int, rng: np.random.Generator, context: Context
) -> Iterator[Pixels]:
    """Each frame, and `copies` of it that are shifted and flipped at random."""
    context.progress("spectra", 0, len(train))
    for index in range(len(train)):
        image = train.read(np.array([index]))[0]
        yield _window(image)
        for top, left in rng.integers(2 * JITTER + 1, size=(copies, 2)):
            yield _window(image, top, left)[:, :: rng.choice([-1, 1])]
        context.progress("spectra", index + 1, len(train))
