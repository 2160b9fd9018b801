"""The one-class `feature-gmm` baseline: a Gaussian mixture on the features of a frozen backbone."""

import numpy as np
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

from pad_bench.api import Context, Frames, Pixels, Scores, UserError
from padbench_plugins.baselines.frozen import FrozenBackboneDetector
from padbench_plugins.baselines.options.feature_gmm import GmmOptions


class FeatureGmm(FrozenBackboneDetector):
    options_class = GmmOptions

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Fit a mixture whose components share one covariance, so that few faces are enough."""
        if len(train) < 2:
            raise UserError("feature-gmm needs two or more bona fide frames to train on.")
        features, _ = self.standardise_training_set(train, context)
        mixture = GaussianMixture(
            min(self.options.components, len(features)),
            covariance_type="tied",
            reg_covar=self.options.shrinkage,
            random_state=context.seed,
        ).fit(features)
        # After whitening, the Mahalanobis distance to a component is a Euclidean distance.
        whitening = mixture.precisions_cholesky_
        self.learned |= {
            "whitening": whitening,
            "centres": mixture.means_ @ whitening,
            "shares": mixture.weights_,
        }

    def score(self, images: Pixels, context: Context) -> Scores:
        """Return the negative log likelihood under the mixture, up to an additive constant."""
        whitened = self.standardised(images, context) @ self.learned["whitening"]
        squared_distances = np.square(whitened[:, None] - self.learned["centres"]).sum(2)
        return np.asarray(-logsumexp(-squared_distances / 2, axis=1, b=self.learned["shares"]))
