"""Computes embeddings through the feature cache, and the distances between them."""

from functools import partial

import numpy as np
import scipy  # which loads each of its slow subpackages on first use

from pad_bench.api import Context, Embeddings, FeatureCache, Pixels, Recogniser, Scores, UserError
from pad_bench.api.recognisers import Distance


def embed_faces(images: Pixels, context: Context) -> Embeddings:
    """Return the embedding of each image by the detector's recogniser. Each is computed once."""
    return cached_embeddings(_recogniser_of(context), images, context.features)


def identity_distances(documents: Pixels, live_photos: Pixels, context: Context) -> Scores:
    """Return the distance within each pair, as the detector's recogniser prescribes it."""
    kind = _recogniser_of(context).distance
    return distances(embed_faces(documents, context), embed_faces(live_photos, context), kind)


def cached_embeddings(recogniser: Recogniser, images: Pixels, cache: FeatureCache) -> Embeddings:
    """The cache must be this recogniser's own, as its entries name only the image."""
    first_by_pixels: dict[bytes, int] = {}
    firsts = [first_by_pixels.setdefault(image.tobytes(), i) for i, image in enumerate(images)]
    distinct, positions = np.unique(firsts, return_inverse=True)
    rows = cache.rows("embedding", images[distinct], partial(checked_embeddings, recogniser))
    return np.asarray(rows[positions])


def distances(one: Embeddings, other: Embeddings, kind: Distance) -> Scores:
    """Return the distance between the rows at each position. It is NaN if either row is."""
    if kind == "euclidean":
        return np.asarray(np.linalg.norm(one - other, axis=-1))
    return np.asarray(1 - (one * other).sum(axis=-1))


def distance_matrix(one: Embeddings, other: Embeddings, kind: Distance) -> Scores:
    """Return the distance between each row of `one` and each row of `other`."""
    if kind == "euclidean":
        return np.asarray(scipy.spatial.distance.cdist(one, other))
    return np.asarray(1 - one @ other.T)


def checked_embeddings(recogniser: Recogniser, images: Pixels) -> Embeddings:
    """Return the embeddings, with unit length if they are compared by their cosine."""
    rows = np.array(recogniser.embed(images), np.float64)
    if rows.ndim != 2 or len(rows) != len(images):
        raise ValueError(f"`embed` returned the shape {rows.shape} for {len(images)} images")
    if recogniser.distance == "cosine":
        with np.errstate(invalid="ignore"):  # a row of zeros has no direction, and becomes NaN
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rows[~np.isfinite(rows).all(axis=1)] = np.nan
    return rows


def _recogniser_of(context: Context) -> Recogniser:
    if context.recogniser is None:
        raise UserError("The detector's options must derive from RecogniserDetectorOptions.")
    return context.recogniser
