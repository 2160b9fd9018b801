"""Two models of a frozen backbone's features, which are computed once for both."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture

from pad_bench.api import Context, Frames, Pixels, Scores, UserError
from pad_bench.storage import file_digest
from pad_bench.training.backbones import Backbone
from pad_bench.training.device import as_images
from pad_bench.training.options import BackboneOptions
from padbench_plugins.baselines.linear import FeatureOptions, Linear, OnFeatures


class FrozenOptions(FeatureOptions, BackboneOptions):
    backbone: str = "vit_small_patch14_dinov2.lvd142m"

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {**FeatureOptions.presets["quick"], "size": 112},
    }


class ProbeOptions(FrozenOptions):
    c: float = Field(0.1, gt=0)


class GmmOptions(FrozenOptions):
    components: int = Field(4, ge=1, le=1024)
    shrinkage: float = Field(0.1, gt=0)


class OnBackbone(OnFeatures):
    """The backbone is not stored with the model: its options name it."""

    def features(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        recipe = f"{self._weights} on {torch.device(context.device).type}"
        return context.features.rows(recipe, images, partial(self._embed, device=context.device))

    @property
    def parameter_count(self) -> int:
        with torch.device("meta"):
            frozen = Backbone(self.options, False).parameters()
        return super().parameter_count + sum(parameter.numel() for parameter in frozen)

    @cached_property
    def _weights(self) -> str:
        options = self.options
        file = options.weights and file_digest(options.weights)
        return f"{options.backbone} {options.pretrained} {file}"

    @cached_property
    def _backbone(self) -> Backbone:
        with torch.random.fork_rng([]):
            torch.manual_seed(0)  # random weights too must be the same for all who share the cache
            return Backbone(self.options, True).eval()

    def _embed(self, images: Pixels, device: str) -> NDArray[np.float32]:
        """In float32, and on a CPU singly: no bit there depends on which job filled the cache."""
        backbone = self._backbone.to(device)
        batches = as_images(torch.from_numpy(images), device).split(1 if device == "cpu" else 64)
        with torch.inference_mode():
            return torch.cat([backbone(batch) for batch in batches]).cpu().numpy()


class Probe(OnBackbone, Linear):
    options_class = ProbeOptions

    def estimator(self) -> Any:
        return LogisticRegression(C=self.options.c, class_weight="balanced", max_iter=1000)


class FeatureGmm(OnBackbone):
    options_class = GmmOptions

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """The components share one covariance, which few faces can still estimate."""
        if len(train) < 2:
            raise UserError("feature-gmm needs two or more bona fide frames to train on.")
        features, _ = self.training_set(train, context)
        mixture = GaussianMixture(
            min(self.options.components, len(features)),
            covariance_type="tied",
            reg_covar=self.options.shrinkage,
            random_state=context.seed,
        ).fit(features)
        whitening = mixture.precisions_cholesky_
        self.learned |= {
            "whitening": whitening,
            "centres": mixture.means_ @ whitening,
            "shares": mixture.weights_,
        }

    def score(self, images: Pixels, context: Context) -> Scores:
        """The negative log likelihood, less its constant."""
        white = self.standardised(images, context) @ self.learned["whitening"]
        distances = np.square(white[:, None] - self.learned["centres"]).sum(2)
        return np.asarray(-logsumexp(-distances / 2, axis=1, b=self.learned["shares"]))
