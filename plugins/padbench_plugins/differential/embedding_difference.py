"""The baseline `embedding-difference`, after Scherhag et al. 2020, "Deep Face Representations".

An RBF SVM classifies the document's embedding minus the live photo's.
"""

from functools import partial

import numpy as np
import scipy  # which loads each of its slow subpackages on first use
from numpy.typing import NDArray
from pydantic import Field

from pad_bench.api import (
    Context,
    Embeddings,
    Frames,
    Pixels,
    RecogniserDetectorOptions,
    Scores,
    UserError,
)
from pad_bench.recognition import embed_faces
from pad_bench.training.array_detector import ArrayDetector, features_of_pairs


class EmbeddingDifferenceOptions(RecogniserDetectorOptions):
    c: float = Field(1, gt=0)
    """The SVM's penalty on training errors."""

    most_per_class: int = Field(10_000, ge=1)
    """The largest number of training attempts of each class, as an SVM's time grows with their
    square. If there are more, evenly spaced ones are taken."""


class EmbeddingDifference(ArrayDetector):
    options_class = EmbeddingDifferenceOptions

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        from sklearn.svm import SVC  # slow to import, and scoring does not need it

        indices = np.concatenate([self._spaced(~train.is_attack), self._spaced(train.is_attack)])
        rows = features_of_pairs(train, partial(_differences, context=context), context, indices)
        is_embedded = ~np.isnan(rows).any(axis=1)
        rows, is_attack = rows[is_embedded], train.is_attack[indices][is_embedded]
        if len(set(is_attack)) < 2 or not rows.var():
            raise UserError(
                "The recogniser must embed training pairs of both classes, and did not."
            )
        if left_out := int((~is_embedded).sum()):
            context.note(f"The recogniser found no face in {left_out:,} training pairs.")

        gamma = 1 / (rows.shape[1] * rows.var())
        svm = SVC(C=self.options.c, gamma=gamma, class_weight="balanced").fit(rows, is_attack)
        self.learned = {
            "support_vectors": svm.support_vectors_,
            "weights": svm.dual_coef_[0],
            "bias": svm.intercept_[0],
            "gamma": gamma,
        }

    def score(self, documents: Pixels, live_photos: Pixels, context: Context) -> Scores:
        """Return the SVM's decision value."""
        rows, model = _differences(documents, live_photos, context), self.learned
        squared = scipy.spatial.distance.cdist(rows, model["support_vectors"], "sqeuclidean")
        return np.asarray(np.exp(-model["gamma"] * squared) @ model["weights"] + model["bias"])

    def embed(self, documents: Pixels, live_photos: Pixels, context: Context) -> Embeddings:
        """Return the SVM's input, for `padbench explain`. A pair without one is at the origin."""
        return np.nan_to_num(_differences(documents, live_photos, context))

    def _spaced(self, is_in_class: NDArray[np.bool_]) -> NDArray[np.intp]:
        members = np.flatnonzero(is_in_class)
        count = min(len(members), self.options.most_per_class)
        return members[np.linspace(0, len(members) - 1, count).round().astype(np.intp)]


def _differences(documents: Pixels, live_photos: Pixels, context: Context) -> Embeddings:
    return embed_faces(documents, context) - embed_faces(live_photos, context)
