"""Time and peak memory of the tiled loss against Eq. 5-7 as written, forward and backward.

Target, at 12,544 live tokens: at least 2.5 times faster, in at most a tenth of the memory.
Each form runs in a process of its own, because a process's peak memory never falls.
"""

import argparse
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch
from torch.nn import functional as F

from literal import literal_loss
from pad_bench.training.device import describe_device, pick_device, tensor_cores
from padbench_plugins.tacl.losses import contrastive_loss

WIDTH, TOKENS_PER_IMAGE, TEMPERATURE = 768, 196, 0.07


def peak_bytes(device):
    if device == "cpu":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts KiB
    return torch.cuda.max_memory_allocated(device)


def measure(loss, tokens, device, repeats):
    """Median seconds, and peak bytes above what the inputs take."""
    torch.manual_seed(0)
    live, spoof = (
        torch.randn(n, WIDTH, device=device) for n in (tokens, tokens // TOKENS_PER_IMAGE)
    )
    for vectors in (live, spoof):
        F.normalize(vectors, out=vectors).requires_grad_()
    with tensor_cores():
        loss(spoof, spoof, TEMPERATURE).backward()  # start the libraries before the baseline
        before, seconds = peak_bytes(device), []
        for _ in range(repeats):
            started = time.perf_counter()
            torch.autograd.grad(loss(live, spoof, TEMPERATURE), (live, spoof))[0][0, 0].item()
            seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), peak_bytes(device) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=12_544)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    device = pick_device(args.device)
    print(f"{args.tokens:,} live tokens on {describe_device(device)}; the loss is float32")
    results = []
    for name, loss in (("as written", literal_loss), ("tiled", contrastive_loss)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            repeats = 5 if device == "cpu" else 51
            seconds, peak = process.submit(measure, loss, args.tokens, device, repeats).result()
        print(f"{name:12}{seconds * 1000:10.1f} ms{peak / 2**20:8.0f} MiB")
        results.append((seconds, peak))
    (slow, large), (fast, small) = results
    print(f"{slow / fast:.2f} times faster (target 2.5), {small / large:.3f} of the memory (0.1)")


if __name__ == "__main__":
    main()
