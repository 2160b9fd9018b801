"""TACL's whole training step against the bare timm backbone's, at one precision and batch.

TACL's step reads crops from the cache, makes two views, and takes both losses and AdamW's step.
The weights are random and the frames are noise, so this needs no network and no dataset.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from harness import context
from pad_bench.api import Sample
from pad_bench.data.cached_frames import CachedFrames
from pad_bench.data.crops import prepare_crops
from pad_bench.training import loop
from pad_bench.training.backbones import create_vit
from pad_bench.training.device import autocast, describe, pick_device
from padbench_plugins.tacl.detector import Tacl
from padbench_plugins.tacl.options import TaclOptions

WARM_UP_STEPS = 20


def noise_frames(folder, crop):
    os.environ["PADBENCH_CACHE"] = str(folder)
    rng, samples = np.random.default_rng(0), []
    for index in range(256):
        path = folder / f"{index}.bmp"
        Image.fromarray(rng.integers(0, 256, (crop.size, crop.size, 3), np.uint8)).save(path)
        samples.append(Sample(str(index), path, "print" if index % 2 else None, face="whole"))
    files = prepare_crops(samples, {s.id: s.id for s in samples}, crop, frames=1)
    return CachedFrames(samples, files, crop)


def train_bare(options, job):
    vit = create_vit(options.backbone, options.size, pretrained=False).to(job.device)
    shape = 4 * options.frames_per_class, 3, options.size, options.size
    images = torch.rand(shape, device=job.device)

    def next_loss():
        with autocast(job.device):
            return vit(images).float().square().mean()

    loop.train(next_loss, loop.adamw(vit, 1e-5, 0.05, (0.9, 0.95)), options.steps, job)


def seconds_per_step(train, steps, device):
    """The loop reports progress only after it has waited for the device."""
    clock = {}
    train(context(device, progress=lambda _, step, __: clock.update({step: time.perf_counter()})))
    return (clock[steps] - clock[WARM_UP_STEPS]) / (steps - WARM_UP_STEPS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, default=60, help=f"of which {WARM_UP_STEPS} warm up")
    args = parser.parse_args()
    device = pick_device(args.device)
    preset = "quick" if device == "cpu" else "paper"
    options = TaclOptions(
        **TaclOptions.presets[preset] | {"pretrained": False, "steps": args.steps}
    )
    print(f"The {preset} preset on {describe(device)}")
    with tempfile.TemporaryDirectory() as folder:
        frames = noise_frames(Path(folder), options.crop())
        trainings = {
            "bare": lambda job: train_bare(options, job),
            "TACL": lambda job: Tacl(options).fit(frames, frames, job),
        }
        seconds = {}
        for name, train in trainings.items():
            seconds[name] = seconds_per_step(train, args.steps, device)
            line = f"{name:6}{seconds[name] * 1000:8.1f} ms a step"
            line += f"{4 * options.frames_per_class / seconds[name]:8.0f} images/s"
            if device != "cpu":
                line += f"{torch.cuda.max_memory_allocated(device) / 2**30:8.1f} GiB"
                torch.cuda.reset_peak_memory_stats(device)
            print(line)
    print(f"TACL runs at {seconds['bare'] / seconds['TACL']:.0%} of the bare backbone's rate")


if __name__ == "__main__":
    main()
