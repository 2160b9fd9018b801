"""A detector for `against_release.py`, which times its own job. It uses only the API of 0.2.0."""

import builtins
import io
import json
import os
import sys
import time
from pathlib import Path

import numpy as np

from pad_bench.api import Crop, DetectorSpec, Options, UserError, hookimpl
from pad_bench.training.array_detector import ArrayDetector

DELAY = float(os.environ.get("DELAY_SECONDS", 0))
real_open = io.open


class SlowFile(io.FileIO):
    """Each open and each read takes `DELAY` longer, as on a network file system."""

    def __init__(self, file):
        time.sleep(DELAY)
        super().__init__(file)

    def readinto(self, buffer):
        time.sleep(DELAY)
        return super().readinto(buffer)

    def read(self, size=-1):
        time.sleep(DELAY)
        return super().read(size)


def open_crops_slowly(file, mode="r", buffering=-1, *arguments, **named):
    if mode != "rb" or "/crops/" not in str(file):
        return real_open(file, mode, buffering, *arguments, **named)
    return SlowFile(file) if buffering == 0 else io.BufferedReader(SlowFile(file))


if DELAY and "worker" in sys.argv[0]:
    io.open = builtins.open = open_crops_slowly


def seconds_since_this_process_started():
    ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


class TimerOptions(Options):
    size: int = 224

    def crop(self):
        return Crop(self.size)


class Timer(ArrayDetector):
    options_class = TimerOptions

    def fit(self, train, dev, context):
        rng, seconds = np.random.default_rng(0), []
        train.read(np.arange(1))
        start = seconds_since_this_process_started()
        for _ in range(15):
            began = time.perf_counter()
            train.read(rng.integers(len(train), size=128))
            seconds.append(time.perf_counter() - began)
        Path(os.environ["TIMES"]).write_text(json.dumps([start, float(np.median(seconds))]))
        raise UserError("The times are taken.")

    def score(self, images, context):
        return np.zeros(len(images))


@hookimpl
def padbench_detectors():
    return [DetectorSpec("timer", "Times its job", f"{__name__}:Timer")]
