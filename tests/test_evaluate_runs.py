"""`evaluate RUN` shows the counts, thresholds and budgets that it shows for a score file."""

from pathlib import Path

import pandas as pd
import pytest

import pad_bench
from helpers import enter, padbench, write_listing


def lines(*arguments):
    text = padbench(*arguments).stdout
    assert max(map(len, text.splitlines())) <= 80
    return [line.split() for line in text.splitlines()]


def test_a_run_of_one_fold_has_the_lines_of_its_score_file():
    write_listing("data")
    enter("a", 1)
    (test,), (dev,) = (Path("results").rglob(f"{name}.csv") for name in ("test", "dev"))
    options = ["--at", "15%", "--threshold", "bpcer=20%"]
    of_file = padbench("evaluate", test, "--dev", dev, *options).stdout.splitlines()
    of_run = lines("evaluate", "a", *options)
    starts = ("BPCER  ", "ACER  ", "HTER", "EER", "AUC", "BPCER at", "APCER at", "print", "replay")
    expected = [line.split() for line in of_file if line.startswith(starts)]
    assert len(expected) >= 20
    assert [line for line in expected if line not in of_run] == []
    assert ["BPCER", "at", "APCER", "15%"] in [line[:4] for line in of_run]


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["single-category", "leave-one-attack-out"])
def test_each_fold_and_seed_has_its_threshold_and_counts(data, protocol):
    run = ["run", "--detector", "toy-frozen", "--protocol", protocol, "--data", data]
    assert "accepted" not in padbench(*run, "--seeds", "0,1", "--set", "noise=40").stdout
    printed = lines("evaluate", "results", "--by", "category")
    jobs = list(Path("results").glob("*/*/*/*-seed*"))
    assert len(jobs) >= 4
    for job in jobs:
        fold, _, rest = job.name.partition("-seed")
        (line,) = [line for line in printed if line[:2] == [fold, rest[0]]]
        scores = pd.read_csv(job / "test.csv")
        is_attack, is_high = scores["label"] == "attack", scores["score"] >= float(line[2])
        assert line[3] == f"{(is_attack & ~is_high).sum()}/{is_attack.sum()}"
        assert line[4] == f"{(~is_attack & is_high).sum()}/{(~is_attack).sum()}"


def test_a_run_that_lacks_a_fold_shows_no_mean_over_folds(data):
    pad_bench.run("toy-frozen", "leave-one-attack-out", data=data, folds=["print", "mask"])
    text = " ".join(padbench("evaluate", "results", "--at", 20).stdout.split())
    assert text.count("BPCER at APCER 20%") == 2
    assert "in fold print" in text
    assert "and folds" not in text
