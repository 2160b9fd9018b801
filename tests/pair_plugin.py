"""A third party's plugin for pairs, in which a person is known by their colour."""

import os
from pathlib import Path

import numpy as np

from pad_bench.api import (
    Crop,
    DetectorSpec,
    Explanation,
    Options,
    RecogniserOptions,
    RecogniserSpec,
    hookimpl,
)
from pad_bench.training.array_detector import ArrayDetector, features_of_pairs


@hookimpl
def padbench_detectors():
    def spec(name, code, learning):
        return DetectorSpec(name, name, f"{__name__}:{code}", learning, True, takes_pairs=True)

    return [
        spec("colour-gap", "ColourGap", "one-class"),
        spec("live-only", "LiveOnly", "frozen"),
        spec("forgets-pairs", "ForgetsPairs", "frozen"),
    ]


@hookimpl
def padbench_recognisers():
    return [
        RecogniserSpec("colour", "The mean colour", f"{__name__}:Colour"),
        RecogniserSpec("hue", "The mean colour's direction", f"{__name__}:Hue"),
        RecogniserSpec("centred", "Depends on its batch", f"{__name__}:Centred"),
    ]


def gaps(documents, live_photos):
    return np.linalg.norm(documents.mean((1, 2)) - live_photos.mean((1, 2)), axis=1)


class Small(Options):
    def crop(self):
        return Crop(32)


class ColourGap(ArrayDetector):
    options_class = Small

    def fit(self, train, dev, context):
        self.learned["usual"] = features_of_pairs(train, gaps, context).mean()

    def score(self, documents, live_photos, context):
        return gaps(documents, live_photos) - self.learned["usual"]

    def explain(self, documents, live_photos, context):
        return [Explanation("Gap", "overlay", (documents / 255 - live_photos / 255).mean(3))]


class LiveOnly(ArrayDetector):
    """Its score changes with any pixel of the live photo, and with none of the document."""

    options_class = Small

    def score(self, documents, live_photos, context):
        return np.square(live_photos / 255).sum((1, 2, 3))


class ForgetsPairs(ArrayDetector):
    def score(self, images, context):
        return images.mean((1, 2, 3))


class ColourOptions(RecogniserOptions):
    gain: float = 1


class Colour:
    options_class = ColourOptions
    distance = "euclidean"

    def __init__(self, options):
        self.gain = options.gain * (float(options.weights.read_text()) if options.weights else 1)

    def embed(self, images):
        if log := os.environ.get("EMBEDDED_LOG"):
            with Path(log).open("a") as file:
                file.write("x" * len(images))
        return self.gain * images.mean((1, 2))


class Hue(Colour):
    distance = "cosine"


class Centred(Colour):
    def embed(self, images):
        rows = super().embed(images)
        return rows - rows.mean(0)
