import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import cached, json_rows, padbench, refusal, write_clip
from pad_bench.api import Box, Crop, Sample
from pad_bench.cache import folders
from pad_bench.preprocessing.mtcnn import Face
from pad_bench.preprocessing.tracking import track_presented_face
from pad_bench.simulation.drawing import drawn_portraits

PLAN = ["run", "--detector", "toy-frozen", "--dry-run", "--protocol"]


def status(name):
    return pad_bench.list_plugins("datasets").set_index("name")["status"][name]


def test_a_registered_name_stands_for_its_path_until_it_is_gone(data):
    Path("config").mkdir()
    Path("config/locations.toml").write_text("# Ours\nother = 'elsewhere'\n")
    padbench("data", "add", "Mine", "data")
    assert "# Ours\nother" in Path("config/locations.toml").read_text()
    assert json_rows(*PLAN, "holdout", "--data", "mine")[0]["dataset"] == "mine"
    assert (status("mine"), status("nuaa")) == ("found", "not added")
    data.rename("moved")
    assert status("mine") == "path is gone"
    assert "which does not exist" in refusal(*PLAN, "holdout", "--data", "mine")
    padbench("data", "remove", "mine")
    assert "does not exist" in refusal(*PLAN, "holdout", "--data", "mine")


def test_a_wrong_folder_is_not_registered(data):
    assert "is not oulu-npu" in refusal("data", "add", "oulu-npu", data)
    assert status("oulu-npu") == "not added"


def test_ci_supplies_the_file_and_a_protocol_finds_its_data_there(data, monkeypatch):
    Path("p.toml").write_text("name = 'p'\nversion = 1\nbenchmark = ['ours']")
    Path("ci").mkdir()
    monkeypatch.setenv("PADBENCH_LOCATIONS", "ci/where.toml")
    assert "which is not a file" in refusal(*PLAN, "p.toml")
    Path("ci/where.toml").write_text("OURS = '../data'")
    assert json_rows(*PLAN, "p.toml")[0]["dataset"] == "ours"
    Path("ci/where.toml").write_text("ours = 'gone'\nsiw-mv2 = 'gone'")
    for protocol in ("p.toml", "single-category"):
        assert "which does not exist" in refusal(*PLAN, protocol)


def test_check_names_each_fault_of_a_manifest(data):
    assert "No fault was found" in padbench("data", "check", data).stdout
    rows = pd.read_csv(data / "manifest.csv", dtype=str)
    rows["split"] = np.where((rows["subject"] < "005") | (rows.index == 79), "train", "test")
    rows.to_csv(data / "manifest.csv", index=False)
    shutil.copy(data / "live-0-0.png", data / "live-8-0.png")
    (data / "mask-1-1.png").write_text("cut short")
    padbench("data", "check", data, code=1)
    faults = pad_bench.check_data(data).query("status == 'fault'").set_index("check")["item"]
    assert faults.to_dict() == {
        "unreadable": "mask-1-1.png: it is not an image",
        "identical": "live-0-0.png = live-8-0.png, in train and test",
        "subjects": "009, in train and test",
    }


def test_prepare_estimates_counts_faces_and_resumes(data):
    rows = pd.read_csv(data / "manifest.csv", dtype=str)
    rows.assign(cropped=rows["cropped"].where(rows["path"] != "mask-0-0.png")).to_csv(
        data / "manifest.csv", index=False
    )
    estimate = pad_bench.prepare_data(data, dry_run=True)["bytes"].item()
    assert not Path("cache/crops").exists()
    found = pad_bench.prepare_data(data, sheet="sheet.png").set_index("attack")["with_face"]
    assert found.to_dict() == {
        "bona fide": 20,
        "mask": 19,
        "print": 20,
        "replay": 20,
        "all attacks": 59,
    }
    assert Image.open("sheet.png").height > 4 * 96
    sizes = pad_bench.data_cache().set_index("part")["bytes"]
    assert 0.9 * estimate < sizes["crops"] <= estimate
    next(Path("cache/crops").rglob("*.crops")).unlink()
    assert pad_bench.prepare_data(data, dry_run=True)["bytes"].item() == estimate / 80


def test_too_little_disk_stops_it_before_the_work(data, monkeypatch):
    monkeypatch.setattr(folders, "free_bytes", lambda: 10**6)
    assert "Set PADBENCH_CACHE to a larger disk" in refusal("data", "prepare", data)
    assert not Path("cache/crops").exists()


def test_clearing_spares_what_is_not_the_caches(data):
    pad_bench.prepare_data(data)
    others = [Path("cache", name) for name in ("crops/mine.npy", "faces/01/a.jpg", "jobs/ab/c")]
    for file in others:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert pad_bench.data_cache(clear=True)["bytes"].sum() > 0
    left = {file for file in Path("cache").rglob("*.*") if file.suffix != ".sqlite"}
    assert left == set(others[:2])
    assert others[2].exists()


def face(x, side, y=500, confidence=1):
    return Face(Box(x - side / 2, y - side / 2, side, side), None, confidence)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        # A passer-by is nearer the camera for a moment.
        ([[face(500, 200)], [face(150, 300), face(510, 200)], [face(520, 200)]], [0, 1, 0]),
        # The photo is lost for a frame, and its holder is not taken instead.
        (
            [[face(500, 250), face(800, 200)], [face(800, 200)], [face(500, 250), face(800, 200)]],
            [0, None, 0],
        ),
        # The holder's face is a little larger than the photo, at the edge.
        ([[face(850, 230, 200), face(500, 200)]] * 3, [1, 1, 1]),
        # One face crosses the frame and comes closer.
        ([[face(200 + 120 * step, 200 + 40 * step)] for step in range(5)], [0] * 5),
        # One sways by its own width, beside a smaller face that keeps still.
        ([[face(400 + 200 * (step % 2), 180), face(900, 140)] for step in range(6)], [0] * 6),
        # The holder's face is half as large again, above the photo.
        ([[face(500, 300, 200), face(500, 200, 530)]] * 3, [1, 1, 1]),
        ([[], []], [None, None]),
    ],
)
def test_one_face_is_followed(frames, expected):
    assert track_presented_face([((1000, 1000), faces) for faces in frames]) == expected


def test_a_clip_keeps_to_its_face_and_is_searched_once_for_all_crops(monkeypatch):
    subject, bystander = (Image.fromarray(portrait.pixels) for portrait in drawn_portraits(2))
    scenes = [Image.new("RGB", (640, 320), "grey") for _ in range(4)]
    for number, scene in enumerate(scenes):
        if number != 3:
            scene.paste(subject.resize((240, 240)), (100 + 8 * number, 40))
        if number >= 2:
            scene.paste(bystander.resize((280, 280)), (360, 20))
    clip = Sample("clip", write_clip(Path("clip.mp4"), list(map(np.asarray, scenes))))
    frames = cached([clip], Crop(32), frames=4)
    crops = frames.read(np.arange(len(frames))).astype(int)
    assert (frames.number.tolist(), frames.faceless) == ([0, 1, 2], [(0, 3)])
    assert np.abs(crops - crops[0]).mean((1, 2, 3)).max() < 12
    monkeypatch.delattr("pad_bench.preprocessing.crop_sample.find_faces")
    assert cached([clip], Crop(48, 1.5), frames=4).number.tolist() == [0, 1, 2]
