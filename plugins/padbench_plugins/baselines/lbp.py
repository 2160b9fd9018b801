"""The `lbp-svm` baseline: a linear SVM on local binary patterns (LBP) in HSV and YCbCr."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.feature import local_binary_pattern
from sklearn.svm import LinearSVC

from pad_bench.api import Context, Pixels
from padbench_plugins.baselines.linear import LinearDetector
from padbench_plugins.baselines.options.lbp import LbpOptions

NEIGHBOURS = 8
RADIUS = 1
PATTERNS = 59
"""The histogram's bins: the 58 uniform patterns of 8 neighbours, and one for all others."""


class LbpSvm(LinearDetector):
    options_class = LbpOptions

    def features(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        return context.features.rows("colour lbp", images, histograms)

    def estimator(self) -> Any:
        return LinearSVC(C=self.options.c, class_weight="balanced", dual=False)


def histograms(images: Pixels) -> NDArray[np.float32]:
    """Return the LBP histograms of each image's six colour channels, as (n, 6 * PATTERNS).

    Each entry is the square root of the share of a channel's pixels that have one pattern.
    """
    counts = []
    for pixels in images:
        image = Image.fromarray(pixels)
        for channel in (*image.convert("HSV").split(), *image.convert("YCbCr").split()):
            codes = local_binary_pattern(np.array(channel), NEIGHBOURS, RADIUS, "nri_uniform")
            inner_codes = codes[RADIUS:-RADIUS, RADIUS:-RADIUS]  # the border lacks neighbours
            counts.append(np.bincount(inner_codes.astype(np.intp).flat, minlength=PATTERNS))
    inner_pixel_count = (images.shape[1] - 2 * RADIUS) ** 2
    shares: NDArray[np.float32] = np.array(counts, np.float32) / inner_pixel_count
    return np.sqrt(shares, out=shares).reshape(len(images), -1)
