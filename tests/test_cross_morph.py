"""The cross-morph protocol from files to its table, and the morph simulator."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.interpolate import LinearNDInterpolator
from scipy.ndimage import gaussian_filter, map_coordinates

import pad_bench
from helpers import SHARED, figure, json_rows, needs_shared, padbench, refusal, save
from pad_bench.registry import Registry
from pad_bench.simulation.drawing import drawn_source_portraits
from pad_bench.simulation.landmarks import read_landmarks
from pad_bench.simulation.morphing import morphs, warp
from padbench_plugins.datasets import demo

SITTERS = drawn_source_portraits(10)


def run(*data, detector="toy-sharpness"):
    return [
        "run",
        "--detector",
        detector,
        "--protocol",
        "cross-morph",
        *(f"--data={d}" for d in data),
    ]


def no_morph_control(photos, small, columns=""):
    """The "morphs" are the bona fide photos themselves, saved small at high quality."""
    Path("control").mkdir()
    lines = ["path,label,attack,subject,split" + ",cropped" * bool(columns)]
    for index, photo in enumerate(photos):
        split = "train" if index < 5 else "test"
        for name, size in {"live": photo.width, "small": small}.items():
            photo.resize((size, size), Image.Resampling.LANCZOS).save(
                f"control/{name}{index}.jpg", quality=95
            )
            kind = "live," if name == "live" else "morph,small"
            lines.append(f"{name}{index}.jpg,{kind},{index},{split}{columns}")
    save("\n".join(lines), "control/manifest.csv")
    rows = json_rows(*run("control"))
    return [
        figure(rows, fold="mean", test_set=t, metric="auc")["value"]
        for t in ("mean", "mean/as-distributed")
    ]


@pytest.mark.slow
def test_resolution_alone_wins_as_distributed_and_not_in_the_ranked_figure():
    rng = np.random.default_rng(0)
    noise = (gaussian_filter(rng.normal(size=(400, 400)), rng.uniform(0.5, 1.2)) for _ in range(45))
    photos = [Image.fromarray((128 + 60 * n).clip(0, 255).astype(np.uint8)) for n in noise]
    ranked, as_distributed = no_morph_control(photos, 160, ",yes")
    assert as_distributed > 0.95
    assert ranked == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
@needs_shared
def test_the_same_on_real_portraits_through_mtcnn():
    files = sorted((SHARED / "frll" / "neutral_front").glob("*.jpg"))[:35]
    ranked, as_distributed = no_morph_control(map(Image.open, files), 520)
    assert as_distributed > 0.95
    assert ranked == pytest.approx(0.5, abs=0.12)


RECORDER = """
import numpy as np
from pad_bench.api import *
from pad_bench.training.array_detector import ArrayDetector

@hookimpl
def padbench_detectors():
    return [DetectorSpec("recorder", "", f"{__name__}:Recorder")]

class Settings(Options):
    enlarge: str = "always"

    def crop(self):
        return Crop(200, enlarge=self.enlarge)

def detail(images):
    return np.abs(np.diff(images.astype(float), axis=1)).mean((1, 2, 3))

class Recorder(ArrayDetector):
    '''Scores by the fine detail of an image, over that of the images that `fit` saw.'''

    options_class = Settings

    def fit(self, train, dev, context):
        seen = [frames.read(np.arange(len(frames))) for frames in (train, dev)]
        self.learned = {"detail": [detail(i).mean() for i in seen], "side": seen[0].shape[1]}

    def score(self, images, context):
        assert images.shape[1] == self.learned["side"]
        return detail(images) / np.mean(self.learned["detail"])
"""


@pytest.mark.parametrize(
    ("enlarge", "sides"),
    [("always", [200, 200]), ("as-distributed", [200, 48]), ("never", [96, 48])],
)
@pytest.mark.slow
def test_each_figure_has_a_model_whose_images_all_took_one_path(enlarge, sides):
    rng, lines = np.random.default_rng(0), ["path,label,subject,cropped"]
    for index in range(40):
        Image.fromarray(rng.integers(256, size=(96, 96), dtype=np.uint8)).save(f"{index}.png")
        lines.append(f"{index}.png,{['live', 'morph'][index % 2]},{index // 2},yes")
    request = {"plugins": save(RECORDER, "recorder.py"), "options": {"enlarge": enlarge}}
    pad_bench.run("recorder", "cross-morph", data=save("\n".join(lines), "noise.csv"), **request)
    (file,) = Path("results").rglob("record.json")
    test_sets = json.loads(file.read_text())["test_sets"]
    details = []
    for name, side in zip(["unspecified/as-distributed", "unspecified"], sides, strict=True):
        with np.load(Path("models", test_sets[name]["model"], "learned.npz")) as learned:
            details.append(learned["detail"].mean())
            assert learned["side"] == side
        test = pd.read_csv(file.with_name(test_sets[name]["test"]))
        assert test["score"].mean() == pytest.approx(1, abs=0.03)
    if enlarge != "as-distributed":  # there, the two models have other scales
        assert details[1] < 0.6 * details[0]
    again = pad_bench.score("results", test["video"].tolist(), cropped=True)
    assert again["score"].tolist() == pytest.approx(test["score"].tolist())


@pytest.mark.slow
@pytest.mark.parametrize(("enlarge", "rings"), [(False, [14, 14]), (True, [249, 14])])
def test_srl_mad_reads_no_frequency_that_its_images_cannot_hold(data, enlarge, rings):
    """Files of 32 pixels hold under 16 cycles."""
    options = {"steps": 5, "enlarge": enlarge}
    pad_bench.run("srl-mad", "cross-morph", data=data, options=options)
    notes = json.loads(next(Path("results").rglob("record.json")).read_text())["notes"]
    assert [int(re.search(r"(\d+) rings", note)[1]) for note in notes] == rings


@pytest.mark.slow
def test_each_method_is_a_test_set_and_a_missing_dataset_marks_the_mean(data):
    manifest = pd.read_csv(data / "manifest.csv", dtype=str)
    manifest = manifest.assign(label=manifest["label"].replace("attack", "morph"), category="")
    parts = {"smdd": ("000", "003"), "one": ("004", "006"), "two": ("007", "009")}
    for name, subjects in parts.items():
        part = manifest[manifest["subject"].between(*subjects)]
        if name != "smdd":
            part = part[part["attack"] != "mask"] if name == "two" else part
            part = part.assign(split="test")
        save(part, f"data/{name}.csv")
    arguments = run(*(f"data/{name}.csv" for name in parts), detector="toy-one-class")
    rules = (
        Registry().protocols["cross-morph"].spec.file.read_text().replace("smdd", "smdd-manifest")
    )
    arguments[arguments.index("cross-morph")] = save(rules, "protocol.toml")
    rows = [row for row in json_rows(*arguments) if row["fold"] == "cross-morph"]
    sets = ["one/mask", "one/print", "one/replay", "two/print", "two/replay"]
    for twin in ("", "/as-distributed"):
        each = [figure(rows, test_set=name + twin, attack="all", metric="eer") for name in sets]
        assert {row["bona_fide"] for row in each} == {6}
        mean = figure(rows, test_set="mean" + twin, metric="eer")
        assert mean["value"] == pytest.approx(np.mean([row["value"] for row in each]))
    headline = figure(rows, metric="headline")
    assert headline["value"] == figure(rows, test_set="mean", metric="eer")["value"]
    assert headline["incomplete"]

    page = padbench(*arguments).stdout
    assert max(map(len, page.splitlines())) <= 80
    for text in ("without feret-morphs, frll-morphs, mordiff", "mean, incomplete", "MACER"):
        assert text in " ".join(page.split())
    assert padbench("evaluate", "results", "--by", "dataset", "--det", "det.svg").stdout
    assert "two/print" in padbench("compare", "results", "results", "--gate").stdout


@pytest.mark.slow
def test_the_bare_command_uses_the_morph_demo(monkeypatch):
    monkeypatch.setattr(demo.DemoMorphs, "subjects", 10)
    page = padbench(*run(detector="srl-mad"), "--set", "steps=5", "--set", "size=64").stdout
    for text in ("SIMULATED DATA", "full-frame", "spliced", "sharpened", "mean projection"):
        assert text in page


def test_the_warp_is_linear_within_each_triangle():
    first, second = (sitter.marked() for sitter in SITTERS[:2])
    corners = 304 * np.array([0, 1, 1j, 1 + 1j])
    rng = np.random.default_rng(0)  # points on one circle would have two triangulations
    source, target = (
        np.append(m.landmarks + rng.normal(0, 0.1, len(m.landmarks)), corners)
        for m in (first, second)
    )
    y, x = np.indices((304, 304)) + 0.5
    places = LinearNDInterpolator(np.c_[target.real, target.imag], source)(x, y) - (0.5 + 0.5j)
    red = np.asarray(first.image, float)[..., 0]
    expected = map_coordinates(red, [places.imag, places.real], order=1, mode="nearest")
    warped = np.asarray(warp(first.image, source, target, (304, 304)))[..., 0]
    assert np.abs(warped - expected).max() < 1.001


def test_the_three_species():
    first, second = (sitter.marked() for sitter in SITTERS[:2])
    one, other = (np.asarray(marked.image, float) for marked in (first, second))
    made = {name: np.asarray(image, float) for name, image in morphs(first, second).items()}
    corner, nose = np.s_[:15, :15], np.s_[150:170, 145:160]
    assert np.abs(made["full-frame"] - (one + other) / 2)[corner].mean() < 3
    np.testing.assert_array_equal(made["spliced"][corner], one[corner])
    np.testing.assert_array_equal(made["spliced"][nose], made["full-frame"][nose])
    assert (
        np.diff(made["sharpened"], axis=0).std() > 1.1 * np.diff(made["full-frame"], axis=0).std()
    )


def test_morphs_stay_in_one_split_and_other_series_only_train():
    pytest.importorskip("facenet_pytorch")
    Path("faces").mkdir()
    for sitter in SITTERS:
        sitter.load().save(f"faces/{sitter.subject}_neutral.png")
        sitter.load().rotate(3).save(f"faces/{sitter.subject}_smiling.png")
        points = "".join(f"{p.real}\t{p.imag}\r\n" for p in sitter.landmarks)
        save(f"{len(sitter.landmarks)}\n{points}44\n0 0\n", f"faces/{sitter.subject}_neutral.tem")
    np.testing.assert_array_equal(
        read_landmarks(Path("faces/000_neutral.tem")), SITTERS[0].landmarks
    )
    simulate = ["data", "simulate", "--kind", "morphs", "--faces", "faces", "--out"]
    padbench(*simulate, "made")
    manifest = pd.read_csv("made/manifest.csv", dtype=str)
    live, morphed = (rows for _, rows in manifest.groupby("label"))
    split = dict(zip(live["subject"], live["split"], strict=True))
    assert live["split"].value_counts().to_dict() == {"train": 10, "test": 3, "dev": 2}
    for column in ("subject", "subject2"):
        assert (morphed[column].map(split) == morphed["split"]).all()
    assert (morphed["subject"] != morphed["subject2"]).all()
    assert len({Path("made", name).read_bytes()[:600] for name in manifest["path"]}) == 1

    save("0.5 0.5\n" * len(SITTERS[0].landmarks), "faces/003_neutral.tem")
    assert "003_neutral.tem are not on the face" in refusal(*simulate, "again")
    save("1 2\n", "faces/003_neutral.tem")
    assert "003_neutral.tem starts with 1 points" in refusal(*simulate, "again")
    shutil.copytree("faces", "bare", ignore=shutil.ignore_patterns("*.tem"))
    assert "Put a .tem" in refusal(*simulate[:5], "bare", "--out", "again")
