"""`run --threshold` scores a frozen model at its own threshold, without a train or dev set."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import SHARED, figure, json_rows, needs_shared, padbench, refusal

RUN = ["run", "--detector", "toy-frozen", "--protocol", "holdout"]


def levels(data):
    """The manifest's rows, each with the score that the toy detector must give: its brightness."""
    rows = pd.read_csv(data / "manifest.csv", dtype=str)
    return rows.assign(level=[np.mean(Image.open(data / path)) for path in rows["path"]])


@pytest.mark.parametrize("split", ["none", "all test", "some train"])
def test_the_rates_are_those_at_the_given_threshold(data, split):
    rows = tested = levels(data)
    if split != "none":
        is_train = (rows["subject"] < "003") & (split == "some train")
        rows = rows.assign(split=np.where(is_train, "train", "test"))
        rows.drop(columns="level").to_csv(data / "manifest.csv", index=False)
        tested = rows[~is_train]
    bona_fide = np.sort(tested.query("label == 'bonafide'")["level"])
    widest_gap = np.argmax(np.diff(bona_fide))
    threshold = bona_fide[widest_gap : widest_gap + 2].mean()

    result = json_rows(*RUN, "--data", data, "--threshold", threshold)
    bpcer = figure(result, fold="mean", attack="all", metric="bpcer")
    assert bpcer["value"] == pytest.approx(np.mean(bona_fide >= threshold))
    assert bpcer["caveat"].startswith("OWN THRESHOLD")
    (scores,) = Path("results").rglob("*.csv")
    assert sorted(pd.read_csv(scores)["video"]) == sorted(tested["path"])


@pytest.mark.slow
def test_such_runs_have_their_own_leaderboard_and_work_in_the_other_commands(data):
    pad_bench.audit_data(data)
    pad_bench.run("toy-frozen", "holdout", data=data)
    low, high = (
        pad_bench.run("toy-frozen", "holdout", data=data, threshold=value).attrs["folder"]
        for value in (-1, 110)
    )
    board = pad_bench.leaderboard().query("metric == 'headline' and fold == 'mean'")
    own = board.query("protocol == 'holdout+own-threshold'").set_index("label")
    assert sorted(own.index) == ["toy-frozen, threshold=-1", "toy-frozen, threshold=110"]
    assert own["value"]["toy-frozen, threshold=-1"] == 0.5  # it rejects everything
    assert own["set_apart"].isna().all()
    assert "toy-frozen" in board.query("protocol == 'holdout'")["label"].tolist()

    padbench("leaderboard", "--html", "site")
    pages = "".join(file.read_text() for file in Path("site").rglob("*.html"))
    assert "--protocol holdout --data data --preset quick --seeds 0 --threshold 110.0" in pages
    assert pad_bench.score(high, data / "live-0-0.png", cropped=True)["threshold"].item() == 110
    assert "OWN THRESHOLD" in padbench("compare", low, high).stdout
    assert "this run has none" in refusal("evaluate", high, "--threshold", "eer")
    for command in (["robustness"], ["control"], ["explain", "--out", "pictures"]):
        padbench(*command, high)


@pytest.mark.parametrize(
    "options", [["--protocol", "single-category"], ["--protocol", "holdout", "--equalise"]]
)
def test_other_protocols_take_a_threshold_too(data, options):
    rows = json_rows("run", "--detector", "toy-frozen", *options, "--data", data, "--threshold", 0)
    assert {row["value"] for row in rows if row["metric"] == "bpcer"} == {1}


@pytest.mark.parametrize(
    ("detector", "threshold", "cause"),
    [
        ("toy-supervised", "0", "for a model that is already trained"),
        ("toy-frozen", "nan", "neither a number"),
    ],
)
def test_a_number_is_for_a_frozen_model_only(data, detector, threshold, cause):
    arguments = ["--detector", detector, "--protocol", "holdout", "--threshold", threshold]
    assert cause in refusal("run", *arguments, "--data", data)


def test_data_that_is_all_test_points_to_the_option(data):
    rows = pd.read_csv(data / "manifest.csv", dtype=str)
    rows.assign(split="test").to_csv(data / "manifest.csv", index=False)
    assert "run --threshold NUMBER" in refusal(*RUN, "--data", data)


def test_a_dataset_without_splits_is_tested_beside_one_with_splits(data):
    rows = pd.read_csv(data / "manifest.csv", dtype=str)
    is_early = rows["subject"] < "005"
    split = np.where(rows["subject"] < "002", "train", "test")
    rows.assign(split=split)[is_early].to_csv(data / "a.csv", index=False)
    rows[~is_early].to_csv(data / "b.csv", index=False)
    padbench(*RUN, "--data", data / "a.csv", "--data", data / "b.csv", "--threshold", 0)
    (scores,) = Path("results").rglob("*.csv")
    assert pd.read_csv(scores)["dataset"].value_counts().to_dict() == {"a": 24, "b": 40}


def test_data_with_splits_needs_a_test_split(data):
    rows = pd.read_csv(data / "manifest.csv", dtype=str)
    rows.assign(split="dev").to_csv(data / "manifest.csv", index=False)
    assert "has no test sample" in refusal(*RUN, "--data", data, "--threshold", 0)


@needs_shared
def test_the_reference_set_that_is_all_test():
    case = SHARED / "cases/onnx-output-kinds"
    options = {"model": case / "map.onnx", "size": 80, "attack_output": 0, "values": "map"}
    rows = pad_bench.run(
        "onnx", "holdout", data=case / "test-only.csv", options=options, threshold=-1000
    )
    assert set(rows.query("metric == 'bpcer'")["value"]) == {1}
