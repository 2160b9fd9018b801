"""A third party's plugin: detectors that score by brightness, and one metric."""

import json
import os
from pathlib import Path
from typing import Literal

import numpy as np

from pad_bench.api import Crop, DetectorSpec, MetricSpec, Options, hookimpl


@hookimpl
def padbench_detectors():
    return [
        DetectorSpec(f"toy-{learning}", "Brightness", "toy_plugin:Brightness", learning)
        for learning in ("supervised", "one-class", "frozen")
    ] + [DetectorSpec("toy-sharpness", "Blur", "toy_plugin:Sharpness", "frozen")]


@hookimpl
def padbench_metrics():
    return [MetricSpec("toy-threshold", "The threshold over 255", "toy_plugin:threshold")]


def threshold(on):
    return on.threshold / 255


FAULTS = {
    "crash": os.abort,
    "raise": lambda: {}["absent"],
    "memory": lambda: np.empty(2**60, np.uint8),
    "disk": lambda: Path("/dev/full").write_text("weights"),
}


class BrightnessOptions(Options):
    noise: float = 0
    fault: Literal["none", "crash", "shape", "infinite", "raise", "memory", "disk"] = "none"

    def crop(self):
        return Crop(16)


class Brightness:
    options_class = BrightnessOptions

    def __init__(self, options):
        self.options = options
        self.seen = {}

    def fit(self, train, dev, context):
        print("What a plugin prints must not reach the results.")
        for name, frames in {"train": train, "dev": dev}.items():
            levels = frames.read(np.arange(len(frames))).mean((1, 2, 3))
            self.seen[name] = {"attacks": int(frames.is_attack.sum()), "brightest": levels.max()}
        if self.seen["train"]["brightest"] > 180:  # only where masks train
            FAULTS.get(self.options.fault, lambda: None)()

    def score(self, images, context):
        levels = images.mean((1, 2, 3))
        levels += np.random.default_rng(context.seed).normal(0, self.options.noise, len(levels))
        faulty = {"shape": levels[:, None], "infinite": levels * np.inf}
        return faulty.get(self.options.fault, levels)

    def save(self, folder: Path):
        (folder / "seen.json").write_text(json.dumps(self.seen))

    @classmethod
    def load(cls, folder, options):
        return cls(options)


class SharpnessOptions(Options):
    def crop(self):
        return Crop(500, 1.2, "area")


class Sharpness(Brightness):
    """Minus the energy of the upper third of the frequencies: the cue that resolution betrays."""

    options_class = SharpnessOptions
    radius = np.hypot(*np.meshgrid(np.fft.rfftfreq(500), np.fft.fftfreq(500)))

    def score(self, images, context):
        greys = images.mean(3)
        greys = (greys - greys.mean((1, 2), keepdims=True)) * np.outer(*[np.hanning(500)] * 2)
        logs = np.log1p(np.abs(np.fft.rfft2(greys)))
        return -logs[:, (self.radius > 1 / 3) & (self.radius < 1 / 2)].mean(1)
