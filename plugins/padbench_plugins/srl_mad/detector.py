"""The SRL-MAD detector: trains on bona fide faces, and turns the latent value into a score."""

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
from padbench_plugins.srl_mad.features import Features, TrainingFeatures
from padbench_plugins.srl_mad.network import Network
from padbench_plugins.srl_mad.options import SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Floats

WEIGHTS = "weights.safetensors"
MAX_PROBES = 512
"""The largest number of training images on which a collapse and the score's sign are checked."""
PROBE_BLUR_SIGMA = 1
"""The standard deviation of the blur that decides the score's sign, in pixels."""
MIN_SPREAD_RATIO = 0.5
"""A fit has collapsed if the ring descriptor keeps less than this share of its initial spread."""
MIN_BLUR_AGREEMENT = 0.9
"""A fit gets a warning if blur raises the score of less than this share of the probe images."""
MAD_TO_SD = 1.4826
"""The factor that turns a normal distribution's median absolute deviation into its SD."""


class SrlMad:
    """A one-class detector whose score is the latent value of an autoencoder, standardised."""

    options_class = SrlMadOptions
    features: Features
    network: Network

    def __init__(self, options: SrlMadOptions) -> None:
        self.options = options

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Train the network, fix the score's centre, scale and sign, and check the result.

        Training takes a fixed number of steps and keeps the last weights, so `dev` is not needed.
        """
        options = self.options
        rng = np.random.default_rng(context.seed)
        # Small faces can give smaller crops than requested, and their size sets the ring count.
        self.features = Features(options, crop_side=train.read(np.array([0])).shape[1])
        torch.manual_seed(context.seed)
        self.network = Network(self.features.spectrum, options).to(context.device)
        training_set = self.features.for_training(train, rng, context)

        probes = rng.permutation(training_set.image_count)[:MAX_PROBES]
        spread_before = self._spread(training_set, probes)
        self._train(training_set, rng, context)
        spread_ratio = float(self._spread(training_set, probes) / spread_before)

        self._calibrate(self._descriptors(training_set, np.arange(training_set.image_count)))
        blur_changes = self._latent_changes_under_blur(train, rng, context.device)
        # Blending two faces smooths an image, as blur does, so blur should raise the score.
        if options.sign == "blur" and blur_changes.quantile(0.5) < 0:
            self.network.scale.neg_()
        blur_agreement = float((blur_changes * self.network.scale > 0).float().mean())
        self._report_checks(spread_ratio, blur_agreement, context)

    def score(self, images: Pixels, context: Context) -> Scores:
        latent = self._latent(self._crop_features(images, context))
        return ((latent - self.network.centre) * self.network.scale).cpu().double().numpy()

    @torch.no_grad()
    def embed(self, images: Pixels, context: Context) -> Floats:
        """Return the ring descriptors (n, rings)."""
        return self.network.project(self._crop_features(images, context)).cpu().numpy()

    @torch.no_grad()
    def explain(self, images: Pixels, context: Context) -> list[Explanation]:
        """Return the stages before the latent value: the residual, its rings and their bands."""
        descriptors = self.network.project(self._crop_features(images, context))
        bands = self.network.band_values(descriptors).cpu().numpy()
        maps = [self.features.spectrum.residual_map(self._grey_window(image)) for image in images]
        axis_labels = ("Ring, in cycles per crop", "Residual log magnitude")
        band_labels = ["low band", "middle band", "high band"]
        return [
            Explanation("Residual spectrum", "map", np.array(maps)),
            Explanation("Ring profile", "curve", descriptors.cpu().numpy(), axis_labels),
            Explanation("Band responses", "values", bands, band_labels),
        ]

    def save(self, folder: Path) -> None:
        save_model(self.network, str(folder / WEIGHTS), {"crop_side": str(self.features.crop_side)})

    @classmethod
    def load(cls, folder: Path, options: SrlMadOptions) -> Self:
        with safe_open(folder / WEIGHTS, "pt") as file:
            metadata = file.metadata() or {}
        # padbench 0.2 did not store the side, because all its crops had the full size.
        crop_side = int(metadata.get("crop_side", options.crop().size))
        detector = cls(options)
        detector.features = Features(options, crop_side)
        detector.network = Network(detector.features.spectrum, options)
        load_model(detector.network, folder / WEIGHTS)
        return detector

    def _train(
        self, training_set: TrainingFeatures, rng: np.random.Generator, context: Context
    ) -> None:
        """Minimise the reconstruction loss on random batches, resuming from any checkpoint."""
        options, network = self.options, self.network
        batch_size = min(options.batch, training_set.image_count)

        def next_loss() -> dict[str, Tensor]:
            indices = rng.choice(training_set.image_count, batch_size, replace=False)
            return network.loss(training_set.read(indices))

        optimiser = torch.optim.Adam(network.parameters(), options.learning_rate, fused=True)
        checkpoint = Checkpoint(context, network, optimiser, [rng])
        loop.train(next_loss, optimiser, options.steps, context, checkpoint)

    @torch.no_grad()
    def _descriptors(self, training_set: TrainingFeatures, indices: NDArray[np.intp]) -> Tensor:
        """Return the ring descriptors (len(indices), rings) of some training images."""
        batch_size = self.options.batch
        batches = np.split(indices, range(batch_size, len(indices), batch_size))
        return torch.cat([self.network.project(training_set.read(batch)) for batch in batches])

    def _spread(self, training_set: TrainingFeatures, indices: NDArray[np.intp]) -> Tensor:
        """Return the descriptor's standard deviation over some images, averaged over the rings."""
        return self._descriptors(training_set, indices).std(0).mean()

    @torch.no_grad()
    def _calibrate(self, descriptors: Tensor) -> None:
        """Make the score count robust standard deviations from the training set's median."""
        latent = self.network.latent(descriptors)[:, 0]
        median = latent.quantile(0.5)
        median_deviation = (latent - median).abs().quantile(0.5)
        if not median_deviation > 0:  # this also catches NaN
            raise FloatingPointError(
                "The fit collapsed: most training images have the same latent value. "
                "Try another seed, or more varied images."
            )
        self.network.centre.fill_(median)
        self.network.scale.fill_(1 / (MAD_TO_SD * median_deviation))

    def _latent_changes_under_blur(
        self, train: Frames, rng: np.random.Generator, device: str
    ) -> Tensor:
        """Return how much blurring raises the latent value, for each of some random frames."""
        changes = []
        for index in rng.permutation(len(train))[:MAX_PROBES]:
            original = self._grey_window(train.read(np.array([index]))[0])
            blurred = gaussian_filter(original, PROBE_BLUR_SIGMA)
            changes.append(self._latent(self.features.of_greys([original, blurred], device)).diff())
        return torch.cat(changes)

    def _report_checks(self, spread_ratio: float, blur_agreement: float, context: Context) -> None:
        """Note the two checks on the fit, and warn of any that failed."""
        context.note(
            f"SRL-MAD (padbench variant), {self.options.projection} projection of "
            f"{self.network.rings} rings: spread ratio {spread_ratio:.2f}; blur raises the score "
            f"of {blur_agreement:.0%} of the probes."
        )
        if spread_ratio < MIN_SPREAD_RATIO:
            context.warn(
                f"COLLAPSED FIT: the ring descriptor kept {spread_ratio:.0%} of its spread."
            )
        if blur_agreement < MIN_BLUR_AGREEMENT:
            context.warn("The blur probes do not agree with the score's sign.")

    def _crop_features(self, images: Pixels, context: Context) -> Tensor:
        """Return the features of some crops, and move the network to the same device."""
        self.network.to(context.device)
        return self.features.of_windows(map(self.features.window, images), context.device)

    def _grey_window(self, image: Pixels) -> Floats:
        return self.features.grey(self.features.window(image))

    @torch.no_grad()
    def _latent(self, features: Tensor) -> Tensor:
        """Return the latent values (n,) of some images' features."""
        return self.network.latent(self.network.project(features))[:, 0]
