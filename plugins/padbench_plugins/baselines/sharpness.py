"""Blending and recapture smooth a face, so a lack of high frequencies suggests an attack."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import fft

from pad_bench.api import Context, Crop, Frames, Pixels, Scores
from pad_bench.training.array_detector import ArrayDetector, features_of
from pad_bench.training.options import CropOptions

BT601 = np.array([0.299, 0.587, 0.114], np.float32)


class SharpnessOptions(CropOptions):
    size: int = Field(500, ge=32, le=2048)
    crop_scale: float = Field(1.2, gt=0, le=4)
    most_frames: int = Field(10_000, ge=1)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"most_frames": 500},
    }

    def crop(self) -> Crop:
        return Crop(self.size, self.crop_scale, shrink="area")


class Sharpness(ArrayDetector):
    options_class = SharpnessOptions

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Only the score's zero is learned: the median of the bona fide frames."""
        indices = np.arange(0, len(train), -(-len(train) // self.options.most_frames))
        self.learned["median"] = np.median(features_of(train, sharpness, context, indices))

    def score(self, images: Pixels, context: Context) -> Scores:
        return np.asarray(self.learned["median"] - sharpness(images))


def sharpness(images: Pixels) -> Scores:
    """ln(1 + |F|) under a Hann window, averaged on each ring and over the outer third of them."""
    size = images.shape[1]
    across = np.arange(size // 2 + 1)
    ring = np.hypot(fft.fftfreq(size, 1 / size)[:, None], across).round().astype(np.intp)
    # The real FFT leaves out the mirror image of every column but the first.
    copies = np.broadcast_to(np.where(across, 2, 1), ring.shape)
    last = size // 2 - 1
    outer = (ring > 2 * last / 3) & (ring <= last)
    weights = (copies / np.bincount(ring.flat, copies.flat)[ring])[outer]
    window = np.outer(*[np.hanning(size)] * 2).astype(np.float32)
    greys = (image @ BT601 for image in images)
    spectra = (np.abs(fft.rfft2((grey - grey.mean()) * window)[outer]) for grey in greys)
    return np.array([np.average(np.log1p(spectrum), weights=weights) for spectrum in spectra])
