"""Trains each named detector's preset for a few steps, and prints a line with its speed.

The weights are random and the frames are noise, so it needs no network and no dataset.
"""

import argparse
import gc
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from filelock import FileLock

from harness import context
from pad_bench.inference.scoring import score_in_order
from pad_bench.registry import Registry
from pad_bench.registry.detectors import load_detector, make_options
from pad_bench.training import loop
from pad_bench.training.device import full_float32, is_cuda, pick_device
from speed import noise_frames

FRAMES, SCORED_FRAMES = 96, 8
GPU_STEPS = 5
"""A GPU warms up for this many steps, and is then timed for as many."""


def measure(entry, preset, device, compiled, turn):
    """Return the line for one detector. It waits for `turn` between its warm-up and its timing."""
    kind = load_detector(entry)
    warm_up = 1 if device == "cpu" else loop.GPU_STEPS_BETWEEN_CHECKS
    wanted = {"pretrained": False, "steps": 2 * warm_up, "compile": compiled}
    changes = {name: wanted[name] for name in wanted.keys() & kind.options_class.model_fields}
    options = make_options(kind.options_class, preset, changes)
    detector, clock, notes = kind(options), {}, []
    with TemporaryDirectory() as name, ExitStack() as waiting, full_float32():

        def progress(what, done, total):
            if what == "training" and done in (warm_up, 2 * warm_up):
                if done == warm_up:
                    waiting.enter_context(turn)
                clock[done] = time.perf_counter()

        is_supervised = entry.spec.learning == "supervised"
        _, frames = noise_frames(Path(name), options.crop(), FRAMES, attacks=is_supervised)
        job = context(device, Path(name), progress=progress, say=notes.append)
        detector.fit(frames, frames, job)
        started = time.perf_counter()
        scores = score_in_order(detector, frames, np.arange(SCORED_FRAMES), job)
        line = f"first {SCORED_FRAMES} scores in {time.perf_counter() - started:.1f} s"
    if len(clock) == 2:
        line = f"{1000 * (clock[2 * warm_up] - clock[warm_up]) / warm_up:.0f} ms a step, {line}"
    if is_cuda(device):
        line += f", {torch.cuda.max_memory_reserved(device) / 1e9:.1f} GB"
    if any("recomputed" in note for note in notes):
        line += ", with activations recomputed"
    return line if np.isfinite(scores).all() else f"FAILED: some scores are not finite; {line}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detectors", nargs="+")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--lock", help="a file by which several of these commands take turns")
    args = parser.parse_args()
    loop.GPU_STEPS_BETWEEN_CHECKS = GPU_STEPS
    device, registry = pick_device(args.device), Registry()
    turn = FileLock(args.lock) if args.lock else ExitStack()
    for name in args.detectors:
        gc.collect()
        if is_cuda(device):
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(device)
        try:
            line = measure(registry.detectors[name], args.preset, device, args.compile, turn)
        except Exception as error:  # the other detectors still count
            line = f"FAILED: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
        print(f"{name + ', compiled' * args.compile:22}{line}", flush=True)


if __name__ == "__main__":
    main()
