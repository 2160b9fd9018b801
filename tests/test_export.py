"""`padbench export` to a `.padbench` file: what it holds, and which files are refused."""

import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_model

import pad_bench
from export_helpers import STORED, stored_members, zipped
from helpers import TINY_TACL, padbench, refusal, write_dataset
from method_helpers import TINY_METHODS
from pad_bench.api import UserError
from pad_bench.inference.export import archive
from pad_bench.inference.export.pickles import holds_pickle
from pad_bench.storage import file_digest
from pad_bench.training.backbones import create_vit

PLUGIN = """
import json, pickle
from pathlib import Path
from pad_bench.api import Crop, DetectorSpec, Options, hookimpl

@hookimpl
def padbench_detectors():
    return [DetectorSpec("mine", "Brightness", f"{__name__}:Mine", "frozen")]

class MineOptions(Options):
    gain: Path | None = None
    def crop(self):
        return Crop(16)

class Mine:
    options_class = MineOptions
    def __init__(self, options):
        self.gain = float(options.gain.read_text()) if options.gain else 1
    def score(self, images, context):
        return self.gain * images.mean((1, 2, 3))
    def save(self, folder):
        pass
    @classmethod
    def load(cls, folder, options):
        return cls(options)
"""


def run_scores(rows):
    (file,) = Path(rows.attrs["folder"]).glob("*/test*.csv")
    return pd.read_csv(file).set_index("video")["score"]


def forget_everything(*others):
    for folder in ("results", "models", "cache", *others):
        shutil.rmtree(folder, ignore_errors=True)


def assert_scores_like_the_run(file, expected, data):
    results = pad_bench.load(file).score_batch(
        [data / name for name in expected.index], cropped=True
    )
    found = [result.score for result in results]
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.ptp(expected), rtol=1e-5)


def members_of(file):
    with zipfile.ZipFile(file) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def with_card(members, **changes):
    return members | {"card.json": json.dumps(json.loads(members["card.json"]) | changes)}


def test_a_file_of_format_1_opens_whole():
    model = pad_bench.load(zipped(stored_members()))
    card = json.loads((STORED / "card.json").read_text())
    assert json.loads(model.card.model_dump_json()) == card | {"takes_pairs": False}
    level = int(card["operating_point"]["threshold"])
    dark, bright = (np.full((20, 20, 3), value, np.uint8) for value in (level, level + 1))
    assert model.score(dark, cropped=True).decision == "bona fide"
    assert model.score(bright, cropped=True).decision == "attack"


def test_a_file_has_the_runs_scores_and_rates_and_nothing_private(data, tmp_path):
    rows = pad_bench.run("lbp-svm", "holdout", data=data)
    card_rows = pad_bench.export("lbp-svm", "door.padbench")
    pad_bench.export("lbp-svm", "again.padbench")
    assert file_digest(Path("door.padbench")) == file_digest(Path("again.padbench"))

    of_run = rows.query("fold != 'mean'").set_index(["attack", "metric"])
    on_card = card_rows.set_index(["attack", "metric"])
    assert {("mask", "apcer"), ("all", "bpcer"), ("all", "eer")} <= set(on_card.index)
    columns = ["value", "low", "high"]
    pd.testing.assert_frame_equal(on_card[columns], of_run.loc[on_card.index, columns])
    assert set(card_rows["threshold"]) == {of_run["threshold"]["all", "bpcer"]}

    content = Path("door.padbench").read_bytes()
    for private in (str(tmp_path), ".png", "live-"):
        assert private.encode() not in content
    expected = run_scores(rows)
    forget_everything()
    assert_scores_like_the_run("door.padbench", expected, data)
    scored = pad_bench.score("door.padbench", data / expected.index[0], cropped=True)
    assert scored["score"][0] == pytest.approx(expected.iloc[0])
    assert "Trained on" in padbench("evaluate", "door.padbench").stdout
    assert not any(map(Path.exists, map(Path, ["results", "models"])))


@pytest.mark.slow
def test_a_frozen_backbone_travels_in_the_file(data):
    torch.manual_seed(1)
    save_model(create_vit("test_vit", 160, pretrained=False), "vit.safetensors")
    options = {"backbone": "test_vit", "weights": "vit.safetensors", "size": 160}
    expected = run_scores(pad_bench.run("probe", "holdout", data=data, options=options))
    pad_bench.export("probe", "door.padbench")
    Path("vit.safetensors").unlink()
    forget_everything()
    assert {name.partition("/")[0] for name in members_of("door.padbench") if "/" in name} == {
        "model",
        "backbones",
    }
    assert_scores_like_the_run("door.padbench", expected, data)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("detector", "options"),
    [
        ("tacl", TINY_TACL),
        ("srl-mad", {"steps": 3}),
        ("mad-ddpm", TINY_METHODS["mad-ddpm"] | {"steps": 2}),
        ("divt", TINY_METHODS["divt"] | {"steps": 2}),
    ],
)
def test_other_kinds_of_model_score_as_their_runs_did(data, detector, options):
    expected = run_scores(pad_bench.run(detector, "holdout", data=data, options=options))
    pad_bench.export(detector, "door.padbench")
    forget_everything()
    assert_scores_like_the_run("door.padbench", expected, data)


@pytest.mark.slow
def test_an_equalised_run_exports_its_ranked_model_with_the_equalising(data):
    rows = pad_bench.run("toy-supervised", "holdout", data=data, equalise=True)
    card_rows = pad_bench.export("toy-supervised", "door.padbench")
    assert set(card_rows["test_set"]) == {"test"}
    (file,) = Path(rows.attrs["folder"]).glob("*/test.csv")
    expected = pd.read_csv(file).set_index("video")["score"]
    assert_scores_like_the_run("door.padbench", expected, data)


@pytest.mark.slow
def test_the_user_picks_among_folds_and_seeds(data):
    options = {"noise": 3}
    pad_bench.run("toy-supervised", "single-category", data=data, seeds=[0, 1], options=options)
    command = ["export", "toy-supervised", "door.padbench"]
    assert "--fold (3d, 2d) and --seed (0, 1)" in refusal(*command)
    assert "--seed (0, 1)" in refusal(*command, "--fold", "3d")
    assert "Unknown seed" in refusal(*command, "--fold", "3d", "--seed", 2)
    assert ".padbench or .onnx" in refusal(*command[:2], "door.zip", "--fold", "3d", "--seed", 1)
    assert "one torch network" in refusal(*command[:2], "door.onnx", "--fold", "3d", "--seed", 1)
    assert not list(Path().glob("*door*"))
    padbench(*command, "--fold", "3D", "--seed", 1)
    (job,) = Path("results").glob("*/*/*/3d-seed1-*")
    threshold = pad_bench.evaluate(job).query("metric == 'bpcer'")["threshold"].iloc[0]
    assert pad_bench.load("door.padbench").threshold == threshold


@pytest.mark.slow
def test_a_plugin_must_be_there_and_unchanged_but_its_files_travel(data):
    Path("mine.py").write_text(PLUGIN)
    Path("gain.txt").write_text("2")
    request = {"data": data, "plugins": "mine.py", "options": {"gain": "gain.txt"}}
    expected = run_scores(pad_bench.run("mine", "holdout", **request))
    pad_bench.export("mine", "door.padbench")
    Path("gain.txt").unlink()
    with pytest.raises(UserError, match=r"'mine' of the plugin mine\.py"):
        pad_bench.load("door.padbench")
    model = pad_bench.load("door.padbench", plugins="mine.py")
    assert model.score(data / expected.index[0], cropped=True).score == pytest.approx(
        expected.iloc[0]
    )
    Path("mine.py").write_text(PLUGIN.replace("return self.gain", "return -self.gain"))
    with pytest.raises(UserError, match="code of mine has changed"):
        pad_bench.load("door.padbench", plugins="mine.py")


def test_a_model_that_is_a_pickle_is_not_exported_and_the_old_file_stays():
    saving = '(folder / "model.bin").write_bytes(pickle.dumps([1]))'
    Path("mine.py").write_text(PLUGIN.replace("pass\n", f"{saving}\n"))
    pad_bench.run("mine", "holdout", data=write_dataset(Path("data")), plugins="mine.py")
    Path("door.padbench").write_text("in service")
    assert "model.bin is a pickle" in refusal("export", "mine", "door.padbench")
    assert Path("door.padbench").read_text() == "in service"


def test_pickles_are_told_from_other_files():
    objects = np.array([{}], object)
    for protocol in range(2, 6):
        Path(f"yes-{protocol}").write_bytes(pickle.dumps({"a": 1}, protocol))
    Path("yes-text").write_bytes(pickle.dumps(Path("a"), 0))
    torch.save(torch.zeros(1), "yes-torch.pt")
    np.savez("yes-objects", objects)
    np.save("yes-object", objects)
    np.savez("no-arrays", np.arange(3))
    Path("no-json").write_text("[1]")
    Path("no-safetensors").write_bytes((0x10280).to_bytes(8, "little") + b"{}")
    for file in Path().glob("[yn]*-*"):
        assert holds_pickle(file) == file.name.startswith("yes"), file


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members: members | {"../outside": b""}, "points outside"),
        (lambda members: members | {"/outside": b""}, "points outside"),
        (lambda members: members | {"model\\..\\..\\outside": b""}, "points outside"),
        (lambda members: members | {"model/more": b""}, "not those that its card lists"),
        (lambda members: members | {"model/seen.json": b"{}"}, "has been changed"),
        (lambda members: {"model/seen.json": b""}, "lacks card.json"),
        (lambda members: members | {"card.json": b"[]"}, "card is damaged"),
        (lambda members: with_card(members, format=2), "newer padbench"),
        (lambda members: with_card(members, crop={"size": 10**6}), "card is invalid"),
        (lambda members: with_card(members, detector="os:system"), "plugin toy_plugin"),
        (lambda members: with_card(members, options={"noise": "x"}), "Invalid option"),
    ],
)
def test_a_changed_file_is_refused(change, cause):
    with pytest.raises(UserError, match=cause):
        pad_bench.load(zipped(change(stored_members())))
    assert not list(Path().parent.glob("**/outside"))


def test_a_pickle_a_link_and_an_oversized_file_are_refused(monkeypatch):
    members = stored_members() | {"model/seen.json": pickle.dumps([1])}
    Path("pickled").write_bytes(members["model/seen.json"])
    members = with_card(members, checksums={"model/seen.json": file_digest(Path("pickled"))})
    assert "is a pickle" in refusal("score", zipped(members), "pickled")

    link = zipfile.ZipInfo("model/link")
    link.external_attr = 0o120777 << 16
    assert "points outside" in refusal("evaluate", zipped(stored_members() | {link: "/etc"}))
    assert "compressed" in refusal("evaluate", zipped(stored_members(), zipfile.ZIP_DEFLATED))
    monkeypatch.setattr(archive, "MAX_FILE_BYTES", 1000)
    assert "over the limit" in refusal("evaluate", zipped(stored_members()))
    assert "is not a file" in refusal("evaluate", "absent.padbench")


def test_any_cut_or_flipped_byte_is_refused_or_harmless(tmp_path):
    whole = Path(zipped(stored_members())).read_bytes()
    expected = archive.read_archive(Path("changed.padbench"))
    rng = np.random.default_rng(0)
    headers = [*range(45), *range(len(whole) - 280, len(whole))]
    damaged = [whole[:length] for length in rng.integers(len(whole), size=30)]
    for position in [*headers, *rng.integers(len(whole), size=30)]:
        stream = io.BytesIO(whole)
        stream.getbuffer()[position] ^= int(rng.integers(1, 256))
        damaged.append(stream.getvalue())
    refused = 0
    for number, content in enumerate(damaged):
        Path("damaged.padbench").write_bytes(content)
        folder = tmp_path / str(number)
        try:
            assert archive.read_archive(Path("damaged.padbench"), folder) == expected
            assert (folder / "model/seen.json").read_bytes() == stored_members()["model/seen.json"]
        except UserError:
            refused += 1
    assert refused > len(damaged) / 2
