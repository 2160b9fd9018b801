"""`padbench run` from a manifest to its table, with detectors whose scores can be foreseen."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import figure, json_rows, padbench, refusal


def run(protocol="holdout", detector="toy-supervised", data="data"):
    return ["run", "--detector", detector, "--protocol", protocol, "--data", data]


def seen_in_fit():
    (file,) = Path("models").glob("*/seen.json")
    return json.loads(file.read_text())


def test_single_category_figures_follow_from_the_stored_scores(data):
    rows = json_rows(*run("single-category"))
    means = []
    for fold, unseen in {"2d": ["mask"], "3d": ["print", "replay"]}.items():
        (folder,) = Path("results").glob(f"*/*/*/{fold}-seed0-*")
        dev, test = (pd.read_csv(folder / name) for name in ("dev.csv", "test.csv"))
        assert sorted(test["attack"].dropna().unique()) == unseen
        assert not set(dev["attack"]) & set(unseen)
        # Under 20 dev bona fides, none may be rejected.
        highest = dev[dev["label"] == "bonafide"]["score"].max()
        bpcer = (test[test["label"] == "bonafide"]["score"] > highest).mean()
        acers = [
            ((test[test["attack"] == s]["score"] <= highest).mean() + bpcer) / 2 for s in unseen
        ]
        for species, acer in zip([*unseen, "mean"], [*acers, np.mean(acers)], strict=True):
            row = figure(rows, fold=fold, attack=species, metric="acer")
            assert row["value"] == pytest.approx(acer)
        assert figure(rows, fold=fold, attack="all", metric="toy-threshold")[
            "value"
        ] == pytest.approx(highest / 255)
        means.append(np.mean(acers))
    assert figure(rows, fold="mean", metric="headline")["value"] == pytest.approx(np.mean(means))

    page = padbench(*run("single-category")).stdout
    assert max(map(len, page.splitlines())) <= 80
    assert "oracle ACER" in page
    assert "SIMULATED" not in page
    assert "must not reach" not in page


def test_a_job_runs_again_only_when_its_scores_could_change(data):
    def status(*arguments, **names):
        return json_rows(*run(**names), "--dry-run", *arguments)[0]["status"]

    assert status() == "to do"
    assert not Path("results").exists()
    first, second = padbench(*run()), padbench(*run())
    assert first.stdout == second.stdout
    assert "scoring" in first.stderr
    assert "scoring" not in second.stderr
    assert len(list(Path("models").glob("*/"))) == 1

    moved = shutil.copytree(data, "elsewhere/data")
    assert status(data=moved) == "done"
    assert status("--set", "noise=1") == status("--seeds", "1") == "to do"
    Image.new("RGB", (32, 32)).save(data / "live-0-0.png")
    assert status() == "to do"


@pytest.mark.slow
def test_python_gives_the_commands_rows_and_averages_seeds(data):
    request = {"data": data, "options": {"noise": 40}}
    both = pad_bench.run("toy-supervised", "holdout", seeds=[0, 1], **request)
    alone = [pad_bench.run("toy-supervised", "holdout", seeds=[s], **request) for s in (0, 1)]
    assert not alone[0]["value"].equals(alone[1]["value"])
    np.testing.assert_allclose(both["value"], (alone[0]["value"] + alone[1]["value"]) / 2)
    rows = json_rows(*run(), "--set", "noise=40", "--seeds", "0,1")
    assert [row["value"] for row in rows] == both["value"].tolist()


def test_some_folds_give_no_mean_over_folds(data):
    arguments = [*run("leave-one-attack-out"), "--fold", "Mask"]
    assert {row["fold"] for row in json_rows(*arguments)} == {"mask"}
    assert "1 of 3 folds" in padbench(*arguments).stdout
    assert seen_in_fit()["train"]["brightest"] < 180  # masks are at 200
    assert seen_in_fit()["dev"]["brightest"] < 180


def test_a_one_class_detector_is_shown_no_attack(data):
    rows = json_rows(*run(detector="toy-one-class"))
    for part in ("train", "dev"):
        assert seen_in_fit()[part]["attacks"] == 0
        assert seen_in_fit()[part]["brightest"] < 130
    assert figure(rows, fold="holdout", attack="mask", metric="auc")["value"] == 1


def test_a_test_file_without_a_face_is_a_counted_non_response(data):
    padbench(*run(detector="toy-frozen"))
    assert seen_in_fit() == {}
    test = pd.read_csv(next(Path("results").rglob("test.csv")))
    bona_fide = test[test["label"] == "bonafide"].sort_values("score")["video"].tolist()
    manifest = pd.read_csv(data / "manifest.csv", dtype=str)
    manifest.loc[manifest["path"] == bona_fide[0], "cropped"] = "no"
    manifest.to_csv(data / "manifest.csv", index=False)

    result = padbench(*run(detector="toy-frozen"), "--format", "json")
    assert bona_fide[0] in result.stderr
    rows = [row for row in json.loads(result.stdout) if row["fold"] == "holdout"]
    value = {row["metric"]: row["value"] for row in rows if row["attack"] == "all"}
    n = len(bona_fide)
    assert value["bpnrr"] == pytest.approx(1 / n)
    rejected = value["bpcer"] * (n - 1) + 1
    assert value["headline"] == pytest.approx((value["apcer"] + rejected / n) / 2)
    assert f"1 of {n} bona fide" in padbench(*run(detector="toy-frozen")).stdout


@pytest.mark.parametrize("fault", ["shape", "infinite"])
def test_unusable_scores_fail_the_job(data, fault):
    assert fault in padbench(*run(), "--set", f"fault={fault}", code=1).stderr
    assert not list(Path("results").rglob("*.csv"))


def test_an_edited_result_is_refused(data):
    padbench(*run())
    file = next(Path("results").rglob("test.csv"))
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    assert "test.csv has been changed" in refusal(*run())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (run(detector="tacle"), "Did you mean 'tacl'?"),
        (run("single_category"), "Did you mean 'single-category'?"),
        (run("mine.toml"), "mine.toml does not exist"),
        (run(data="nowhere"), "'nowhere' does not exist"),
        (run(data=""), "does not exist"),
        (run(data="."), "holds no manifest.csv"),
        (run(data="siw-mv2=data"), "is not siw-mv2"),
        ([*run(), "--set", "nois=1"], "Did you mean 'noise'?"),
        ([*run(), "--set", "noise=loud"], "noise = 'loud'"),
        ([*run(), "--set", "noise"], "has no value"),
        ([*run(), "--preset", "quik"], "Did you mean 'quick'?"),
        ([*run("single-category"), "--fold", "3"], "Did you mean '3d'?"),
        ([*run(), "--seeds", "one"], "not a list of numbers"),
        ([*run(), "--seeds", "-1"], "Seeds must be"),
        ([*run(), "--device", "cuda:99"], "not present"),
        ([*run(), "--protocol", "holdout"], "takes one --protocol"),
        ([*run(), "--out", "data/manifest.csv"], "Cannot write"),
        ([*run(), "--data", "data"], "have the same name"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(data, arguments, message):
    assert message in refusal(*arguments)
    assert not list(Path("models").glob("*"))


def test_a_leak_is_refused_before_anything_trains(data):
    manifest = pd.read_csv(data / "manifest.csv", dtype=str)
    manifest["split"] = np.where(manifest["subject"] < "007", "train", "test")
    manifest.to_csv(data / "manifest.csv", index=False)
    shutil.copy(data / "print-0-0.png", data / "print-9-0.png")
    assert "print-0-0.png and print-9-0.png have the same bytes" in refusal(*run())
    assert not Path("models").exists()
