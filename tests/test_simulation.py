from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from helpers import json_rows, padbench, refusal
from pad_bench.api import UserError
from pad_bench.datasets.manifest import read_manifest
from pad_bench.simulation.attacks import ATTACKS
from pad_bench.simulation.canvas import V, to_layer
from pad_bench.simulation.dataset import write_dataset
from pad_bench.simulation.drawing import drawn_portraits
from pad_bench.simulation.photos import name_subjects
from padbench_plugins.datasets import demo

PORTRAITS = drawn_portraits(4)
# From where to where, in eye distances below the eyes.
PARTIAL = {
    "funny-eye": (-0.5, 0.5),
    "partial-eye": (-0.5, 0.5),
    "paper-glasses": (-0.5, 0.5),
    "partial-mouth": (0.7, 1.5),
    "half-mask": (-1.1, 0.9),
}


@pytest.mark.parametrize("species", ATTACKS)
def test_an_attack_changes_the_face_and_a_partial_one_nothing_else(species):
    face = to_layer(PORTRAITS[0].pixels)
    change = np.abs(ATTACKS[species].apply(face, np.random.default_rng(0)) - face).max(2)
    assert (change > 0.02).sum() > 1000
    if species in PARTIAL:
        top, bottom = PARTIAL[species]
        assert not change[((top > V) | (bottom < V))[..., 0]].any()
    assert change[:20, :20].any() == (ATTACKS[species].category == "2d")


def test_a_set_is_deterministic_split_by_subject_and_encoded_alike():
    manifest = write_dataset(PORTRAITS, Path("one"), seed=0)
    write_dataset(PORTRAITS, Path("two"), seed=0)
    for name in [*manifest["path"], "manifest.csv"]:
        assert Path("one", name).read_bytes() == Path("two", name).read_bytes()
    assert read_manifest(Path("one")).simulated
    assert (manifest.groupby("subject")["split"].nunique() == 1).all()
    assert set(manifest["split"]) == {"train", "dev", "test"}
    assert (pd.crosstab(manifest["attack"], manifest["domain"]).nunique(axis=1) == 1).all()
    for _, rows in manifest.groupby("domain"):
        headers = {Path("one", name).read_bytes()[:600] for name in rows["path"]}
        assert len(headers) == 1  # the size and the JPEG tables


@pytest.mark.slow
def test_a_run_without_data_uses_the_demo_and_says_so(monkeypatch):
    monkeypatch.setattr(demo.Demo, "subjects", 4)
    run = ["run", "--detector", "toy-frozen", "--protocol", "holdout"]
    assert "give --data" in padbench(*run).stderr
    for format in ("table", "markdown", "latex"):
        assert "SIMULATED DATA" in padbench(*run, "--format", format).stdout
    assert {(row["simulated"], row["preset"]) for row in json_rows(*run)} == {(True, "quick")}


def test_portraits_of_one_person_share_a_split():
    pytest.importorskip("facenet_pytorch")
    Path("faces").mkdir()
    for portrait in PORTRAITS[:3]:
        for take, size in enumerate([(304, 304), (700, 700)]):
            image = Image.fromarray(portrait.pixels).resize(size).rotate(10 * take)
            image.save(f"faces/{portrait.subject}_{take}.jpg")
    Image.new("RGB", (99, 99)).save("faces/wall.png")
    simulate = ["data", "simulate", "--faces", "faces", "--out", "made"]
    assert "wall.png: no face" in padbench(*simulate).stderr
    manifest = pd.read_csv("made/manifest.csv", dtype=str)
    assert manifest.groupby(["subject", "split"]).size().tolist() == [36, 36, 36]
    assert "not an empty folder" in refusal(*simulate)


@pytest.mark.parametrize(
    ("files", "subjects"),
    [
        ("neutral/001_03.jpg smiling/001_08.jpg smiling/002_08.jpg", "001 001 002"),
        ("IMG_1.jpg IMG_2.jpg IMG_3.jpg", "1 2 3"),
        ("ann/ann1.jpg ann/ann2.jpg bo/bo1.jpg cy/cy1.jpg", "ann ann bo cy"),
        ("ann/IMG_1.jpg ann/IMG_2.jpg bo/IMG_3.jpg cy/IMG_4.jpg", "ann ann bo cy"),
    ],
)
def test_subjects_come_from_names_or_folders(files, subjects):
    assert name_subjects(list(map(Path, files.split())), "auto") == subjects.split()


def test_names_and_folders_that_disagree_are_not_guessed():
    files = [Path(folder, f"{name}.jpg") for folder in "abc" for name in "123"]
    with pytest.raises(UserError, match="--subjects folder or --subjects name"):
        name_subjects(files, "auto")
