"""Scores a run's test images with its exported files. `check-wheel` runs this in a bare home."""

from pathlib import Path

import numpy as np
import pandas as pd

import pad_bench

expected = pd.read_csv("test.csv").groupby("video")["score"].mean()[::10]
(manifest,) = Path("data").rglob("manifest.csv")
boxes = pd.read_csv(manifest).set_index("path")[["face_x", "face_y", "face_width", "face_height"]]
for file in ("door.padbench", "door.onnx"):
    model = pad_bench.load(file)
    scores = [
        model.score(manifest.parent / name, box=list(boxes.loc[name])).score
        for name in expected.index
    ]
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    print(f"{file} gives the run's scores on {len(scores)} images.")
assert not list(Path.home().iterdir()), "a model has written to the home folder"
