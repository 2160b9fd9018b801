"""Preparing 1080p clips, against decoding every frame and running MTCNN at full size.

Targets: 3 times faster, boxes with a median IoU of 0.85, and memory that does not grow with a
clip's length. The clips show a drifting portrait: from PORTRAITS if given, else a drawn one.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import torch
from facenet_pytorch import MTCNN
from PIL import Image
from torchvision.ops import box_convert, box_iou

from harness import peak_memory
from pad_bench.api import Box, Crop, Sample
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.face_region import region_around
from pad_bench.preprocessing.faces import find_face
from pad_bench.preprocessing.resizing import resize
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.simulation.drawing import drawn_portraits

CODECS = {"libx264": (".mp4", "yuv420p"), "mjpeg": (".avi", "yuvj420p")}


def write_clip(file, portrait, codec, count):
    scene = Image.new("RGB", (1920, 1080), "grey")
    scene.paste(portrait.resize((1080, 1080)), (420, 0))
    pixels = np.asarray(scene)
    with av.open(str(file), "w") as container:
        options = {"preset": "veryfast"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate=30, options=options)
        stream.width, stream.height, stream.pix_fmt = 1920, 1080, CODECS[codec][1]
        stream.bit_rate = 8_000_000 if codec == "libx264" else 40_000_000
        for number in range(count):
            moved = np.roll(pixels, round(120 * np.sin(number / 30)), 1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(moved, format="rgb24")))
        container.mux(stream.encode())
    return Sample(file.name, file)


def prepare(samples):
    crops = CropCache(Preprocessing(Crop(), 10), content_digests(samples))
    crops.prepare(samples)
    return [{frame.number: frame.box for frame in crops.index(sample)} for sample in samples]


def plainly(sample, numbers, mtcnn):
    with av.open(str(sample.path)) as container:
        for number, frame in enumerate(container.decode(video=0)):
            if number in numbers:
                image = frame.to_image()
                left, top, right, bottom = corners = mtcnn.detect(image)[0][0].astype(float)
                box = Box(left, top, right - left, bottom - top)
                resize(region_around(image, box, Crop()), Crop())
                yield corners


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path, nargs="?")
    given = parser.parse_args().portraits
    portraits = [Image.fromarray(portrait.pixels) for portrait in drawn_portraits(4)]
    if given:
        portraits = list(map(Image.open, sorted(given.rglob("*.jpg"))[:4]))
    mtcnn = MTCNN()
    find_face(portraits[0])  # loading is not what is timed
    with TemporaryDirectory() as folder:
        os.environ["PADBENCH_CACHE"] = folder
        for codec, (suffix, _) in CODECS.items():
            clips = [
                write_clip(Path(folder, f"{index}{suffix}"), portrait, codec, 150)
                for index, portrait in enumerate(portraits)
            ]
            start = time.perf_counter()
            ours = prepare(clips)
            middle = time.perf_counter()
            plain = [b for c, e in zip(clips, ours, strict=True) for b in plainly(c, e, mtcnn)]
            fast, slow = middle - start, time.perf_counter() - middle
            found = [box for by_frame in ours for box in by_frame.values()]
            boxes = box_convert(torch.tensor(found), "xywh", "xyxy")
            overlap = box_iou(boxes, torch.tensor(np.array(plain))).diagonal().median()
            print(
                f"{codec}: {fast / len(clips):.2f} s a clip against {slow / len(clips):.2f} s, "
                f"{slow / fast:.1f} times faster; median IoU {overlap:.2f}"
            )
        for count in (150, 1500):
            clip = write_clip(Path(folder, f"long-{count}.mp4"), portraits[0], "libx264", count)
            # With a box, as MTCNN's own peak varies more from run to run than decoding takes.
            peak = peak_memory(prepare, [replace(clip, face=Box(700, 300, 500, 500))])
            print(f"{count} frames: {peak / 1e9:.2f} GB at the peak")


if __name__ == "__main__":
    main()
