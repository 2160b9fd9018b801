"""A small dataset of pairs, and dlib's weights for the tests."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from helpers import sources
from pad_bench.datasets import download_folder
from pad_bench.planning.benchmark import Benchmark
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from padbench_plugins.differential.dlib_weights import CHECKSUMS

PLUGIN = Path(__file__).with_name("pair_plugin.py")
PROTOCOL = "differential-morph"


def write_pairs(folder="pairs", people=20, photos=2, seed=0, prefix="p"):
    """Return the manifest's rows. People 0 and 1 make a morph, as do 2 and 3, and so on.

    A morph is nearer to its first subject's colour. Every file has a texture of its own.
    """
    folder, rng = Path(folder), np.random.default_rng(seed)
    folder.mkdir()
    colours = rng.uniform(50, 200, (people, 3))

    def picture(name, colour):
        pixels = rng.normal(colour + rng.normal(0, 8, 3), 12, (32, 32, 3))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / name)
        return name

    live = [
        [picture(f"live-{p}-{n}.png", colours[p]) for n in range(photos)] for p in range(people)
    ]
    rows = []
    for person in range(people):
        document = picture(f"doc-{person}.png", colours[person])
        rows += [(document, "bonafide", f"{prefix}{person}", "", photo) for photo in live[person]]
    for one in range(0, people, 2):
        morph = picture(f"morph-{one}.png", 0.75 * colours[one] + 0.25 * colours[one + 1])
        subjects = f"{prefix}{one}", f"{prefix}{one + 1}"
        rows += [(morph, "morph", *subjects, photo) for photo in live[one] + live[one + 1]]
    table = pd.DataFrame(rows, columns=["path", "label", "subject", "subject2", "live_photo"])
    return save_manifest(table.assign(morph_source="none", cropped="yes"), folder)


def save_manifest(table, folder="pairs"):
    table.to_csv(Path(folder, "manifest.csv"), index=False)
    return table


def benchmark_of(*data, protocol=PROTOCOL):
    registry = Registry()
    return Benchmark(registry, find_protocol(registry, protocol), sources(*data or ["pairs"]))


def dlib_weights():
    """The folder of a third party's copy. Importing its package would need setuptools."""
    pytest.importorskip("dlib")
    spec = find_spec("face_recognition_models")
    if spec is None:
        pytest.skip("needs face_recognition_models")
    return Path(spec.origin).with_name("models")


def put_dlib_weights_in_cache():
    download_folder("dlib").mkdir(parents=True)
    for name in CHECKSUMS:
        (download_folder("dlib") / name).symlink_to(dlib_weights() / name)
