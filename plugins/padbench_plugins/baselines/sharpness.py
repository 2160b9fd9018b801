"""The one-class `sharpness` baseline, which measures the high frequencies of a face.

Blending and recapture both smooth an image, so a lack of high frequencies suggests an attack.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import fft

from pad_bench.api import Context, Crop, Frames, Pixels, Scores
from pad_bench.training.array_detector import ArrayDetector, features_of
from pad_bench.training.options import CropOptions

BT601 = np.array([0.299, 0.587, 0.114], np.float32)
"""The weights of red, green and blue in a grey value."""


class SharpnessOptions(CropOptions):
    size: int = Field(500, ge=32, le=2048)
    crop_scale: float = Field(1.2, gt=0, le=4)
    most_frames: int = Field(10_000, ge=1)
    """The largest number of training frames from which the score's zero point is computed. If
    there are more, evenly spaced frames are taken."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"most_frames": 500},
    }

    def crop(self) -> Crop:
        return Crop(self.size, self.crop_scale, shrink="area")


class Sharpness(ArrayDetector):
    options_class = SharpnessOptions

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Learn the score's zero point, which is the median sharpness of the training frames."""
        step = math.ceil(len(train) / self.options.most_frames)
        indices = np.arange(0, len(train), step)
        self.learned["median"] = np.median(features_of(train, sharpness, context, indices))

    def score(self, images: Pixels, context: Context) -> Scores:
        return np.asarray(self.learned["median"] - sharpness(images))


def sharpness(images: Pixels) -> Scores:
    """Return each image's mean log magnitude, ln(1 + |F|), at high frequencies.

    F is the Fourier transform of the grey image under a Hann window. A ring holds the frequencies
    whose distance from zero rounds to the same integer. The mean is taken on each ring first, and
    then over the outer third of the rings.
    """
    size = images.shape[1]
    vertical_frequency = fft.fftfreq(size, 1 / size)[:, None]
    horizontal_frequency = np.arange(size // 2 + 1)
    ring = np.hypot(vertical_frequency, horizontal_frequency).round().astype(np.intp)
    last_ring = size // 2 - 1
    is_outer = (ring > 2 * last_ring / 3) & (ring <= last_ring)

    # The real FFT omits the mirror image of every column but the first, so those count twice.
    multiplicity = np.broadcast_to(np.where(horizontal_frequency > 0, 2, 1), ring.shape)
    ring_sizes = np.bincount(ring.flat, multiplicity.flat)
    weights = (multiplicity / ring_sizes[ring])[is_outer]  # each ring's weights sum to 1

    window = np.outer(np.hanning(size), np.hanning(size)).astype(np.float32)
    values = []
    for image in images:
        grey = image @ BT601
        magnitudes = np.abs(fft.rfft2((grey - grey.mean()) * window)[is_outer])
        values.append(np.average(np.log1p(magnitudes), weights=weights))
    return np.array(values)
