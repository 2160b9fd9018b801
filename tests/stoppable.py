"""A small torch detector that pauses where a test says, so that it can be stopped just there."""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

from torch import nn

from pad_bench.api import DetectorSpec, hookimpl
from pad_bench.results import writing
from pad_bench.training import loop
from pad_bench.training.torch_detector import TorchDetector


@hookimpl
def padbench_detectors():
    return [DetectorSpec("stoppable", "", f"{__name__}:Stoppable")]


def reach(place):
    """If the file `pause-PLACE` exists, write `paused` and wait until it is gone, or a SIGTERM."""
    with Path("reached.txt").open("a") as log:
        print(place, file=log)
    if (pause := Path(f"pause-{place}")).exists():
        handler = signal.getsignal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, lambda *given: (pause.unlink(True), handler(*given)))
        Path("pid").write_text(str(os.getpid()))
        Path("pid").rename("paused")
        deadline = time.monotonic() + 120
        while pause.exists() and time.monotonic() < deadline:
            time.sleep(0.02)


class Stoppable(TorchDetector):
    def build(self, pretrained):
        layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.AdaptiveAvgPool2d(1)]
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(4, 1))

    def fit(self, train, dev, context):
        if Path("checkpoint-often").exists():
            loop.SECONDS_BETWEEN_CHECKPOINTS = 0

        def progress(what, done, total):
            reach(f"step-{done}")
            context.progress(what, done, total)

        super().fit(train, dev, replace(context, progress=progress))

    def score(self, images, context):
        writing.write_scores = _pausing
        return super().score(images, context)


def _pausing(*arguments, write=writing.write_scores, **settings):
    write(*arguments, **settings)
    reach("writing")
