"""What one call of a loaded model costs, against finding the face plus the bare network.

The target is at most 1.2 times. Each model has the network of a preset, with random weights, which
take the same time as trained ones. It is trained for one step, exported and loaded.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import pad_bench
from pad_bench.preprocessing.faces import find_face
from pad_bench.simulation.drawing import drawn_portraits

RANDOM = {"pretrained": False}
ONE_STEP = RANDOM | {"steps": 1, "frames_per_class": 2}
MODELS = [
    ("tacl", "quick", ONE_STEP),
    ("probe", "quick", RANDOM),
    ("classifier", "paper", ONE_STEP),
]
FRAME_SIZE = (640, 480)
ROUNDS = 5


def webcam_frames(count):
    frames = []
    for portrait in drawn_portraits(count):
        frame = Image.new("RGB", FRAME_SIZE, (170, 170, 170))
        frame.paste(Image.fromarray(portrait.pixels).resize((400, 400)), (120, 40))
        frames.append(frame)
    return frames


def write_class_folders(frames, folder):
    """Any labels will do, as only the time is measured."""
    for number, frame in enumerate(frames):
        file = folder / ["live", "spoof"][number % 2] / f"person{number}" / "photo.jpg"
        file.parent.mkdir(parents=True)
        frame.save(file)
    return folder


def milliseconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - started)


def measure(model, frames):
    """The median time of each kind of call. The kinds take turns, so that they share any noise."""
    detector = model._loaded.detector
    network = detector.network if hasattr(detector, "network") else detector._backbone
    crop = torch.rand(1, 3, model.card.crop.size, model.card.crop.size)
    times = {"face": [], "network": [], "call": [], "batch": []}
    for _ in range(ROUNDS):
        for frame in frames:
            times["face"].append(milliseconds(find_face, frame))
            with torch.inference_mode():
                times["network"].append(milliseconds(network, crop))
            times["call"].append(milliseconds(model.score, np.asarray(frame)))
        times["batch"].append(milliseconds(model.score_batch, frames) / len(frames))
    return {kind: statistics.median(values) for kind, values in times.items()}


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    frames = webcam_frames(24)
    lines = []
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        os.environ.update(PADBENCH_CACHE=f"{work}/cache", PADBENCH_MODELS=f"{work}/models")
        data = write_class_folders(frames, work / "data")
        for detector, preset, options in MODELS:
            request = {"data": data, "preset": preset, "options": options, "device": "cpu"}
            rows = pad_bench.run(detector, "holdout", out=work / "results", **request)
            pad_bench.export(rows.attrs["folder"], work / "model.padbench")
            model = pad_bench.load(work / "model.padbench", device="cpu")
            assert all(result.box for result in model.score_batch(frames))
            ms = measure(model, frames)
            ratio = ms["call"] / (ms["face"] + ms["network"])
            lines.append(
                f"{detector} ({preset}): face {ms['face']:.1f} ms, network {ms['network']:.1f} ms, "
                f"one call {ms['call']:.1f} ms, ratio {ratio:.2f}"
                f"; in a batch {ms['batch']:.1f} ms an image"
            )
    print("\n".join(lines))


if __name__ == "__main__":
    main()
