"""Detectors whose options decide how well they do, and that log each call to `calls.txt`."""

import os
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import FilePath

from pad_bench.api import Crop, DetectorSpec, Options, hookimpl


@hookimpl
def padbench_detectors():
    return [
        DetectorSpec(f"dial-{learning}", "", f"{__name__}:Dial", learning)
        for learning in ("supervised", "one-class", "frozen")
    ]


class DialOptions(Options):
    ideal_level: float = 255
    """The closer an image's brightness is to this, the higher its score."""
    noise: float = 0
    gain: float = 1
    size: int = 16
    layers: list[int] = []  # noqa: RUF012
    title: str = ""
    weights: FilePath | None = None
    """A file with a number, which multiplies the scores."""
    fault: Literal["none", "diverge", "nan", "infinite", "decline", "bug", "kill", "forget"] = (
        "none"
    )

    def crop(self):
        return Crop(self.size)


def log(line):
    with Path("calls.txt").open("a") as file:
        print(line, file=file)


class Dial:
    options_class = DialOptions

    def __init__(self, options):
        self.options, self.is_fitted = options, False

    def fit(self, train, dev, context):
        options = self.options
        self.is_fitted = True
        attacks = train.is_attack.sum() + dev.is_attack.sum()
        log(f"fit noise={options.noise:g} fault={options.fault} attacks={attacks}")
        context.log(1, loss=options.noise)
        context.record_kept_step(int(options.noise), "as many as the noise")
        if options.fault == "diverge":
            raise FloatingPointError("the loss is NaN")
        if options.fault == "bug":
            raise KeyError("absent")
        if options.fault == "kill" and Path("armed").exists():
            os._exit(1)

    def score(self, images, context):
        options = self.options
        log(f"score noise={options.noise:g} images={len(images)}")
        assert images.shape[1] == options.size
        levels = images.mean((1, 2, 3))
        scores = -np.abs(levels - options.ideal_level)
        scores += options.noise * np.sin(1e4 * levels)  # noise that is fixed for each image
        scores *= float(options.weights.read_text()) if options.weights else options.gain
        faulty = {
            "nan": scores * np.nan,
            "infinite": scores - np.inf,
            "decline": np.where(levels > 130, np.nan, scores),
        }
        if options.fault == "forget" and not self.is_fitted:
            return -scores
        return faulty.get(options.fault, scores)

    def save(self, folder):
        (folder / "options.json").write_text(self.options.model_dump_json(exclude={"weights"}))

    @classmethod
    def load(cls, folder, options):
        assert (folder / "options.json").read_text() == options.model_dump_json(exclude={"weights"})
        return cls(options)
