"""Colour texture: local binary patterns in HSV and YCbCr, and a linear SVM."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field
from skimage.feature import local_binary_pattern
from sklearn.svm import LinearSVC

from pad_bench.api import Context, Pixels
from padbench_plugins.baselines.linear import FeatureOptions, Linear

NEIGHBOURS, PATTERNS = 8, 59


class LbpOptions(FeatureOptions):
    size: int = Field(64, ge=32, le=1024)
    c: float = Field(0.01, gt=0)


class LbpSvm(Linear):
    options_class = LbpOptions

    def features(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        return context.features.rows("colour lbp", images, histograms)

    def estimator(self) -> Any:
        return LinearSVC(C=self.options.c, class_weight="balanced", dual=False)


def histograms(images: Pixels) -> NDArray[np.float32]:
    """(n, 6 * PATTERNS): the square root of each uniform pattern's share, channel by channel."""
    counts = []
    for image in map(Image.fromarray, images):
        for channel in (*image.convert("HSV").split(), *image.convert("YCbCr").split()):
            codes = local_binary_pattern(np.array(channel), NEIGHBOURS, 1, "nri_uniform")
            counts.append(np.bincount(codes[1:-1, 1:-1].astype(np.intp).flat, minlength=PATTERNS))
    shares: NDArray[np.float32] = np.array(counts, np.float32) / (images.shape[1] - 2) ** 2
    return np.sqrt(shares, out=shares).reshape(len(images), -1)
