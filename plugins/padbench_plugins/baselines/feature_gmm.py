"""A one-class detector: a Gaussian mixture on the features of a frozen backbone."""

import numpy as np
from pydantic import Field
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

from pad_bench.api import Context, Frames, Pixels, Scores, UserError
from padbench_plugins.baselines.frozen import FrozenOptions, OnBackbone


class GmmOptions(FrozenOptions):
    components: int = Field(4, ge=1, le=1024)
    shrinkage: float = Field(0.1, gt=0)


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
