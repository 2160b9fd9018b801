"""SRL-MAD's features against Eq. 1-2 as written, and its training memory by the set's size.

Targets: features at least 30 times faster; under 4 GB, and flat from 500 to 5,000 images.
Each training runs in a process of its own, on noise that is made as it is read.
"""

import argparse
import resource
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness import InMemory, context
from literal import literal_residual
from pad_bench.training.device import describe_device, pick_device
from padbench_plugins.srl_mad.detector import SrlMad
from padbench_plugins.srl_mad.options import SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Spectrum

OPTIONS = SrlMadOptions(steps=200, jitter_below=0)


class Noise(InMemory):
    def read(self, indices):
        shape = OPTIONS.crop().size, OPTIONS.crop().size, 3
        return np.array(
            [
                np.random.default_rng(i).integers(9 + i % 200, size=shape, dtype="u1")
                for i in indices
            ]
        )


def train(images, device):
    """Peak bytes of the process, which leave out the page cache, and seconds per step."""
    clock, frames = {}, Noise(range(images))
    with TemporaryDirectory() as folder:
        job = context(
            device,
            Path(folder),
            progress=lambda *step: clock.update({step[:2]: time.perf_counter()}),
        )
        SrlMad(OPTIONS).fit(frames, frames, job)
    seconds = (clock["training", OPTIONS.steps] - clock["training", 20]) / (OPTIONS.steps - 20)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    device = pick_device(parser.parse_args().device)
    grey = np.random.default_rng(0).uniform(0, 255, (500, 500)).astype(np.float32)
    forms = [partial(f, grey) for f in (literal_residual, Spectrum(500, hann=False).residual)]
    rounds = [[timeit.timeit(form, number=10) * 100 for form in forms] for _ in range(15)]
    slow, fast = np.median(rounds, axis=0)
    print(f"Features: as written {slow:.1f} ms, tuned {fast:.2f} ms, {slow / fast:.0f} times")
    print(f"Training on {describe_device(device)}")
    for images in (500, 5000):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            peak, seconds = process.submit(train, images, device).result()
        print(f"{images:5,} images: {peak / 1e9:.2f} GB, {seconds * 1000:.1f} ms a step")


if __name__ == "__main__":
    main()
