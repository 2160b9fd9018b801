import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pad_bench
from helpers import (
    by_metric,
    figure,
    json_rows,
    padbench,
    random_scores,
    refusal,
    save,
    write_dataset,
)

A = random_scores(subjects=80)
WORSE = A.assign(score=A["score"] - (A["attack"] == "replay"))


def files(a=A, b=WORSE):
    return save(a, "a.csv"), save(b, "b.csv")


def test_the_difference_is_paired_and_per_attack():
    rows = pad_bench.compare(*files(b=WORSE[::-1]), threshold=1)
    alone = [by_metric(pad_bench.evaluate(name, threshold=1)) for name in ("a.csv", "b.csv")]
    hter = by_metric(rows).loc["hter"]
    assert hter.value == pytest.approx(alone[1].value["hter"] - alone[0].value["hter"])
    assert hter.high - hter.low < 0.7 * (alone[0].high["hter"] - alone[0].low["hter"])
    replay, same = (by_metric(rows, species) for species in ("replay", "print"))
    assert set(replay.verdict[["acer", "auc"]]) == {"worse"}
    # They agree on all 80 subjects, and may yet differ on one more, in each half of the ACER.
    margin = stats.t.ppf(0.975, 79) * math.hypot(0.5, 0.5) / 80
    assert same.loc["acer", ["value", "low", "high"]].tolist() == pytest.approx(
        [0, -margin, margin]
    )
    assert same.verdict["acer"] == "unclear"


@pytest.mark.parametrize("columns", [[], ["id", "subject"]])
def test_a_rescaled_copy_with_its_own_dev_set_is_no_different(columns):
    a, dev = (rows.drop(columns=columns) for rows in (A, random_scores(seed=1)))
    b, dev_b = (rows.assign(score=-4 * rows["score"]) for rows in (a, dev))
    request = {"dev": [save(dev, "da.csv"), save(dev_b, "db.csv")]}
    rows = pad_bench.compare(*files(a, b), higher_means=["attack", "bona-fide"], **request)
    rows = rows[rows["metric"] != "toy-threshold"]
    assert not rows["value"].any()
    assert rows["high"].max() < 0.025


def test_the_flipped_samples_are_listed():
    page = padbench("compare", *files(), "--threshold", 1, "--flips", "flips.csv").stdout
    flips = pd.read_csv("flips.csv")
    assert set(flips["id"]) == set(A["id"][(A["score"] >= 1) & (WORSE["score"] < 1)])
    assert set(flips["change"]) == {"broken"}
    assert f"{len(flips)} decisions flipped" in page
    assert max(map(len, page.splitlines())) <= 80


@pytest.mark.parametrize(
    ("order", "options", "code"),
    [
        (1, [], 1),
        (1, ["--threshold", "1", "--format", "json"], 1),
        (1, ["--metric", "auc"], 1),
        (1, ["--metric", "bpcer@apcer=20%"], 1),
        (1, ["--margin", "20%"], 0),
        (-1, [], 0),
        (-1, ["--metric", "auc"], 0),
    ],
)
def test_the_gate_fails_only_when_b_is_worse(order, options, code):
    assert padbench("compare", *files()[::order], "--gate", *options, code=code).stdout
    padbench("compare", *files()[::order], *options, code=0)


def test_noise_passes_the_gate_and_declining_hard_samples_does_not():
    noisy = A.assign(score=A["score"] + np.random.default_rng(0).normal(0, 0.05, len(A)))
    padbench("compare", *files(b=noisy), "--gate", "--threshold", 1)
    declined = A.assign(
        score=A["score"].mask((A["label"] == "bonafide") & (A["score"] > 0), math.nan)
    )
    rows = by_metric(pad_bench.compare(*files(b=declined), threshold=1))
    assert (rows.verdict["acer"], rows.verdict["headline"]) == ("better", "worse")


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        (A[1:], [], "a.csv has 1 samples that b.csv lacks: 0-0-0"),
        (A.replace("print", "paper"), [], "line 5, pair up by id but have different labels"),
        (A.drop(columns="id"), [], "Give both an id column"),
        (A, ["--dev", "a.csv"], "Give --dev twice"),
        (A, ["--metric", "acer"], "Unknown headline metric for these scores 'acer'"),
        (A, ["--metric", "acer-oracle"], "Unknown headline metric"),
        (A, ["--flips", "a.csv"], "would be lost"),
        (A, ["--gate", "--resamples", "0"], "decides by the interval"),
    ],
)
def test_what_cannot_be_compared(b, options, message):
    assert message in refusal("compare", *files(b=b), *options)


@pytest.mark.slow
def test_runs_are_evaluated_and_compared_from_their_folders():
    data = write_dataset(Path("data"), subjects=40)
    run = ["run", "--detector", "toy-frozen", "--protocol", "single-category", "--data", data]
    printed = json_rows(*run, "--out", "a")
    assert json_rows("evaluate", "a") == printed
    page = padbench("evaluate", "a", "--by", "category", "--histogram", "h.svg").stdout
    assert "category=3d" in page
    noisy = json_rows(*run, "--out", "b", "--set", "noise=200", "--seeds", "0,1")
    before, after = (figure(rows, fold="mean", metric="headline") for rows in (printed, noisy))
    assert after["low"] < after["value"] < after["high"]

    difference = figure(json_rows("compare", "a", "b"), fold="mean", metric="headline")
    assert difference["value"] == pytest.approx(after["value"] - before["value"])
    assert "B is worse" in padbench("compare", "a", "b", "--gate", code=1).stdout
    assert "holds 2 runs" in refusal("compare", "a", ".")
    assert "two runs or two score files" in refusal(
        "compare", "a", next(Path("b").rglob("test.csv"))
    )


def test_the_gate_can_watch_non_responses():
    silent = A.assign(score=A["score"].mask(A.index % 2 == 0))
    padbench("compare", *files(b=silent), "--gate", "--metric", "bpnrr", code=1)


def test_subjects_come_from_whichever_file_names_them():
    both = pad_bench.compare(*files(), threshold=1)
    one = pad_bench.compare(*files(a=A.drop(columns="subject")), threshold=1)
    pd.testing.assert_frame_equal(one, both)


def test_one_subject_gives_no_verdict():
    names = files(A.assign(subject=1), WORSE.assign(subject=1))
    assert "cannot decide" in padbench("compare", *names, "--gate", code=2).stderr
