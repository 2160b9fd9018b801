"""TACL's training step and scoring beside the bare backbone's and a plain implementation's.

Targets: 85% of the bare step's rate, and 90% of bare inference. It runs on whatever device is
present, with random weights and frames of noise, so it needs no network and no dataset. A GPU takes
the `paper` batch, and a CPU the same network with a small one.
"""

import argparse
import gc
import os
import time
from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F
from torchvision import transforms as T

from harness import context
from literal import literal_loss
from pad_bench.api import Sample
from pad_bench.inference import scoring
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.training import loop
from pad_bench.training.backbones import create_vit
from pad_bench.training.device import autocast, describe_device, pick_device, precision
from pad_bench.training.torch_training import build_and_train
from padbench_plugins.srl_mad.features import Features
from padbench_plugins.srl_mad.options import SrlMadOptions
from padbench_plugins.tacl.detector import Tacl
from padbench_plugins.tacl.losses import arcface_loss
from padbench_plugins.tacl.options import TaclOptions

GPU_SCORED_FRAMES = 10_240
"""About as many frames as SiW-Mv2's dev and test sets have."""


def noise_frames(folder, crop, count, attacks=True):
    os.environ["PADBENCH_CACHE"] = str(folder)
    rng, samples = np.random.default_rng(0), []
    for index in range(count):
        path = folder / f"{index}.bmp"
        Image.fromarray(rng.integers(0, 256, (crop.size, crop.size, 3), np.uint8)).save(path)
        species = [None, "print", None, "replay"][index % 4] if attacks else None
        domain = {"domain": str(index // 4 % 3)}
        samples.append(Sample(str(index), path, species, attributes=domain, face="whole"))
    pipeline = InputPipeline(Preprocessing(crop, 1), content_digests(samples))
    return samples, pipeline.cached_frames(pipeline.prepare(samples))


def train_bare(options, frames, job):
    vit = create_vit(options.backbone, options.size, pretrained=False).to(job.device)
    images = torch.rand(4 * options.frames_per_class, 3, *[options.size] * 2, device=job.device)

    def next_loss():
        with autocast(job.device):
            return vit(images).float().square().mean()

    loop.train(next_loss, loop.adamw(vit, 1e-5, 0.05, (0.9, 0.95)), options.steps, job)


def train_tacl(options, frames, job, recompute=False, **changes):
    detector = Tacl(options.model_copy(update=changes))
    build_and_train(detector, frames, frames, job, recompute=recompute)


def train_plainly(options, frames, job, mixed):
    """PIL augments each image in the training process, and the loss is as the paper writes it."""
    network, count = Tacl(options).build(False).to(job.device), options.frames_per_class
    finish = [T.RandomHorizontalFlip(), T.ToTensor()]
    cropping = [T.RandomResizedCrop(options.size, (0.2, 1)), T.ColorJitter(0.4, 0.4, 0.4, 0.1)]
    views = T.Compose(cropping + finish), T.Compose([T.RandomRotation(180), *finish])
    labels = torch.arange(2, device=job.device).repeat_interleave(2 * count)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-5, (0.9, 0.95))
    for step in range(options.steps):
        images = map(Image.fromarray, frames.read(np.arange(2 * count)))
        batch = torch.stack([view(image) for image in images for view in views]).to(job.device)
        with autocast(job.device) if mixed else nullcontext():
            tokens = network(batch)
        live, spoof = tokens.chunk(2)
        live, spoof = F.normalize(live, dim=2).flatten(0, 1), F.normalize(spoof.amax(1))
        head = arcface_loss(network.classify(tokens), labels, options.margin, options.scale)
        loss = 0.7 * literal_loss(live, spoof, options.temperature) + 0.3 * head
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()
        job.progress("training", step + 1, options.steps)


def seconds_per_step(train, options, frames, device, folder):
    """Between reports of progress, which follow a wait for the device. The first warms up."""
    clock = {}
    job = context(device, folder, progress=lambda _, n, __: clock.update({n: time.perf_counter()}))
    train(options, frames, job)
    steps = sorted(clock.keys() - {0})
    return (np.diff([clock[step] for step in steps]) / np.diff(steps)).tolist()


def compare_training(options, frames, device, folder, rounds, compiled, plain):
    on_gpu, mixed = device != "cpu", precision(device) != torch.float32
    trainings = {"bare backbone": train_bare, "TACL": train_tacl}
    if compiled:
        trainings["TACL, compiled"] = partial(train_tacl, compile=True)
    if on_gpu:
        trainings["TACL, recomputing"] = partial(train_tacl, recompute=True)
    if mixed and plain:
        trainings["plain"] = partial(train_plainly, mixed=True)
    if plain:
        trainings["plain, float32"] = partial(train_plainly, mixed=False)
    seconds, memory, gigabytes = defaultdict(list), defaultdict(str), {}
    for name, train in [*trainings.items()] * rounds:
        short = options.model_copy(update={"steps": min(options.steps, 8)})
        gc.collect()
        if on_gpu:
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(device)
        try:
            seconds[name] += seconds_per_step(
                train, short if "plain" in name else options, frames, device, folder
            )
        except Exception as error:  # as when it does not fit or compile; the others still count
            print(f"{name:18} failed: {str(error)[:200]}", flush=True)
        if on_gpu:
            gigabytes[name] = torch.cuda.max_memory_reserved(device) / 1e9
            memory[name] = f"{gigabytes[name]:6.1f} GB"
    steps = {name: median(values) for name, values in seconds.items() if values}
    for name, step in steps.items():
        rate, share = 4 * options.frames_per_class / step, steps.get("bare backbone", np.nan) / step
        whole = f"{4000 * step / 60:6.1f} min for 4,000 steps" * on_gpu
        print(f"{name:18}{rate:8.1f} images/s {share:5.0%} of bare {memory[name]}{whole}")
    if {"bare backbone", "TACL"} <= steps.keys():
        verdict("a step at 85% of the bare rate", steps["bare backbone"] / steps["TACL"] >= 0.85)
        if on_gpu:
            verdict("24 GB", gigabytes["TACL"] <= 24)
            verdict("a fold's 4,000 steps in 10 minutes, on an H100", 4000 * steps["TACL"] <= 600)


def verdict(target, is_met):
    print(f"Target {'met' if is_met else 'MISSED'}: {target}", flush=True)


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare_scoring(options, frames, device, folder):
    count = len(frames) if device == "cpu" else GPU_SCORED_FRAMES
    detector = Tacl(options)
    detector.network = detector.build(False).to(device).eval()
    size = scoring.CPU_BATCH if device == "cpu" else scoring.GPU_BATCH
    images = torch.rand(size, 3, options.size, options.size, device=device)

    order = np.random.default_rng(0).integers(len(frames), size=count)

    def bare():
        with torch.inference_mode(), autocast(device):
            torch.cat([detector.network.vit(images) for _ in range(count // size)]).cpu()

    whole = partial(scoring.score_in_order, detector, frames, order, context(device, folder))
    alone, ours = np.median([[timed(bare), timed(whole)] for _ in range(4)][1:], axis=0)
    print(f"{'scoring':18}{count / ours:8.1f} images/s {alone / ours:5.0%} of bare inference")
    verdict("scoring at 90% of bare inference", alone / ours >= 0.9)


def compare_spectra(device):
    options = SrlMadOptions()
    features = Features(options, crop_side=options.crop().size)
    windows = np.random.default_rng(0).integers(256, size=(128, 500, 500, 3), dtype=np.uint8)
    for where in dict.fromkeys(["cpu", device]):
        seconds = min(
            timed(lambda w=where: features.of_windows(windows, w).sum().item()) for _ in range(3)
        )
        print(f"{'SRL-MAD features':18}{len(windows) / seconds:8.1f} images/s on {where}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--preset", default="paper", choices=["paper", "quick"])
    parser.add_argument("--compile", action="store_true", help="also on a CPU")
    parser.add_argument("--no-plain", action="store_true", help="skip the plain implementation")
    args = parser.parse_args()
    device = pick_device(args.device)
    values = TaclOptions.presets[args.preset] | {"pretrained": False, "steps": 80}
    if device == "cpu":
        values |= {"steps": 3, "frames_per_class": 2} if args.preset == "paper" else {"steps": 12}
    options = TaclOptions(**values)
    print(
        f"{options.backbone}, {4 * options.frames_per_class} views a step, "
        f"on {describe_device(device)}"
    )
    with TemporaryDirectory() as name:
        count = 1024 if device != "cpu" else 64 if args.preset == "paper" else 512
        _, frames = noise_frames(Path(name), options.crop(), count)
        rounds, compiled = (3, args.compile) if device == "cpu" else (1, True)
        compare_training(options, frames, device, Path(name), rounds, compiled, not args.no_plain)
        compare_scoring(options, frames, device, Path(name))
    compare_spectra(device)


if __name__ == "__main__":
    main()
