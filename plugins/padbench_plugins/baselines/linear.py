"""Base classes for the baselines that fit a small model to fixed features of each image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from pad_bench.api import Context, Frames, Pixels, Scores
from pad_bench.training.array_detector import ArrayDetector, features_of


class FeatureDetector(ArrayDetector):
    """A detector that works on features, standardised by the training set's mean and deviation."""

    def features(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        """Return the images' features (n, d), before they are standardised."""
        raise NotImplementedError

    def embed(self, images: Pixels, context: Context) -> NDArray[np.float64]:
        return self.standardised(images, context)

    def standardise_training_set(
        self, train: Frames, context: Context
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Learn the standardisation, and return the standardised features and their labels.

        Of a class with more than `most_per_class` frames, that many evenly spaced ones are used.
        """
        indices_by_class = []
        for is_attack in (False, True):
            class_frames = np.flatnonzero(train.is_attack == is_attack)
            count = min(len(class_frames), self.options.most_per_class)
            evenly_spaced = np.linspace(0, len(class_frames) - 1, count).round().astype(np.intp)
            indices_by_class.append(class_frames[evenly_spaced])
        indices = np.concatenate(indices_by_class)
        rows = features_of(train, lambda images: self.features(images, context), context, indices)
        scaler = StandardScaler(copy=False)
        standardised = scaler.fit_transform(rows.astype(np.float64))
        self.learned |= {"mean": scaler.mean_, "scale": scaler.scale_}
        return standardised, train.is_attack[indices]

    def standardised(self, images: Pixels, context: Context) -> NDArray[np.float64]:
        """Return the images' features (n, d), standardised as in training."""
        features = self.features(images, context)
        return np.asarray((features - self.learned["mean"]) / self.learned["scale"])


class LinearDetector(FeatureDetector):
    """A detector whose score is the decision function of a linear classifier on its features."""

    def estimator(self) -> Any:
        """Return the unfitted scikit-learn linear classifier to use."""
        raise NotImplementedError

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        features, is_attack = self.standardise_training_set(train, context)
        model = self.estimator().fit(features, is_attack)
        self.learned |= {"weights": model.coef_[0], "bias": model.intercept_[0]}

    def score(self, images: Pixels, context: Context) -> Scores:
        features = self.standardised(images, context)
        return np.asarray(features @ self.learned["weights"] + self.learned["bias"])
