"""What a detector gets from the harness, for benchmarks that call it directly."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from pad_bench.api import Context
from pad_bench.cache.features import FeatureFolder


def context(device, folder, seed=0, progress=lambda *_: None, say=lambda _: None):
    """With checkpoints of its own, or one training would go on from another's."""
    places = Path(mkdtemp(dir=folder)), FeatureFolder(folder / "features")
    return Context(seed, device, progress, *places, say, say)


class InMemory:
    """Bona fide `Frames` from a list of images."""

    def __init__(self, images):
        self.images = images
        self.sample, self.is_attack = np.arange(len(images)), np.zeros(len(images), bool)

    def __len__(self):
        return len(self.images)

    def read(self, indices):
        return np.array([self.images[index] for index in indices])


def peak_memory(function, *arguments):
    """In bytes, of a new process that makes this call. Linux only."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, function, *arguments).result()


def _measured(function, *arguments):
    function(*arguments)
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
