"""Small frames with groups, a small detector, and ways to train with and without a stop."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import nn

from helpers import context
from pad_bench.api import Sample
from pad_bench.preprocessing.face_frames import FaceCrop, FaceFrames
from pad_bench.testing.stopping import ProgressReport, fit_until
from pad_bench.training.options import TrainingOptions
from pad_bench.training.torch_detector import TorchDetector


def frames_of(samples, frame_counts=None, seed=0, size=32):
    """Noise that is brighter for an attack. A sample with a count of 0 shows no face."""
    rng, crops = np.random.default_rng(seed), []
    for sample, count in zip(samples, frame_counts or [1] * len(samples), strict=True):
        level = rng.normal(100 + 20 * sample.is_attack, 15)
        pixels = rng.normal(level, 30, (count, size, size, 3)).clip(0, 255).astype(np.uint8)
        crops.append([FaceCrop.in_memory(*frame) for frame in enumerate(pixels)])
    return FaceFrames(samples, crops, size)


def sample(species=None, *subjects, **attributes):
    return Sample("", Path(), species, subjects, attributes=attributes)


def faces(seed=0, attacks=True):
    """24 samples of two frames each, from three domains."""
    samples = [
        sample("print" if attacks and index % 2 else None, str(index // 2), domain="abc"[index % 3])
        for index in range(24)
    ]
    return frames_of(samples, [2] * 24, seed)


class Job:
    """Calls a `fit` as a job does, and keeps what it reports."""

    def __init__(self, seed=0):
        self.said, self.curves, self.reports, self.kept = [], {}, [], None
        self._context = context(seed=seed, said=self.said)

    def context(self, progress=None):
        def log(step, **values):
            for name, value in values.items():
                self.curves.setdefault(name, {})[step] = float(value)

        def report(*arguments):
            self.reports.append(ProgressReport(*arguments))
            if progress:
                progress(*arguments)

        def keep(*step_and_rule):
            self.kept = step_and_rule

        changes = {"progress": report, "log": log, "record_kept_step": keep}
        return replace(self._context, **changes, stages={})

    def fit(self, detector, attacks=True, progress=None):
        detector.fit(faces(0, attacks), faces(1, attacks), self.context(progress))
        return detector

    def stop_at(self, what, done, total, fit):
        """Run `fit(context)` until it reports this progress, and forget the reports."""
        fit_until(ProgressReport(what, done, total), lambda show: fit(self.context(show)))
        assert self.reports[-1].done == done
        self.reports.clear()


def scores_of(detector):
    return detector.score(faces(2).read(np.arange(48)), context()).tolist()


def options(**changes):
    values = {"size": 32, "steps": 8, "frames_per_class": 3, "learning_rate": 0.05}
    return TrainingOptions(**values | changes)


def encoder(outputs):
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(0.1), nn.AdaptiveAvgPool2d(1)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(4, outputs))


class Plain(TorchDetector):
    def build(self, pretrained):
        return encoder(1)

    def views(self, images, is_attack, rng):
        return images, is_attack
