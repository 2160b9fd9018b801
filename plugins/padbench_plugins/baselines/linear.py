"""What the baselines on fixed features share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from sklearn.preprocessing import StandardScaler

from pad_bench.api import Context, Frames, Pixels, Scores
from pad_bench.training.array_detector import ArrayDetector, features_of
from pad_bench.training.options import CropOptions


class FeatureOptions(CropOptions):
    most_per_class: int = Field(100_000, ge=2)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"most_per_class": 2000},
    }


class OnFeatures(ArrayDetector):
    """A model of standardised features."""

    def features(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        raise NotImplementedError

    def embed(self, images: Pixels, context: Context) -> NDArray[np.float64]:
        return self.standardised(images, context)

    def training_set(
        self, train: Frames, context: Context
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Features and labels of evenly spaced frames. It learns how to standardise them."""
        chosen = []
        for is_attack in (False, True):
            members = np.flatnonzero(train.is_attack == is_attack)
            count = min(len(members), self.options.most_per_class)
            chosen.append(members[np.linspace(0, len(members) - 1, count).round().astype(np.intp)])
        indices = np.concatenate(chosen)
        rows = features_of(train, lambda images: self.features(images, context), context, indices)
        scaler = StandardScaler(copy=False)
        standard = scaler.fit_transform(rows.astype(np.float64))
        self.learned |= {"mean": scaler.mean_, "scale": scaler.scale_}
        return standard, train.is_attack[indices]

    def standardised(self, images: Pixels, context: Context) -> NDArray[np.float64]:
        features = self.features(images, context)
        return np.asarray((features - self.learned["mean"]) / self.learned["scale"])


class Linear(OnFeatures):
    def estimator(self) -> Any:
        """One of scikit-learn's linear classifiers."""
        raise NotImplementedError

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        model = self.estimator().fit(*self.training_set(train, context))
        self.learned |= {"weights": model.coef_[0], "bias": model.intercept_[0]}

    def score(self, images: Pixels, context: Context) -> Scores:
        features = self.standardised(images, context)
        return np.asarray(features @ self.learned["weights"] + self.learned["bias"])
