"""Checks that a loaded model still gives the scores that it gave when it was exported."""

import numpy as np

from pad_bench.api import Pixels, Scores
from pad_bench.inference.loaded_model import LoadedModel

SAME_MACHINE_TOLERANCE = 1e-3
"""How far a score may differ when a file is exported, as a share of the range of scores."""
ANY_MACHINE_TOLERANCE = 0.05
"""The same for loading a file. It allows for a GPU's half precision, but not for another model."""


def score_patterns(model: LoadedModel) -> Scores:
    patterns = _patterns(model.preprocessing.crop.size)
    return model.score_crops(patterns, patterns[::-1] if model.preprocessing.takes_pairs else None)


def scores_agree(expected: Scores, found: Scores, score_range: float, tolerance: float) -> bool:
    """Return whether the scores differ by at most `tolerance`, relative to their range and size."""
    return bool(np.allclose(found, expected, tolerance, tolerance * score_range, equal_nan=True))


def _patterns(size: int) -> Pixels:
    """Return two textured images. Exported files hold their scores, so they must never change."""
    image, row, column, channel = np.ogrid[1:3, :size, :size, :3]
    shading = 96 * (row + image * column) // (3 * size)
    texture = (7 * row * row + 13 * column * column + 5 * image * row * column) % 23
    return np.asarray(120 - 30 * channel + shading + image * texture - 10, np.uint8)
