"""The largest gap and ratio between the groups of `--by`."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import beta

import pad_bench
from helpers import by_metric, padbench, refusal, save
from pad_bench.metrics.gaps import GroupRates, largest_gap, largest_ratio, tail_for_lower_bound


def live_faces(**groups):
    """For each group: its people, how many are rejected at 0, and how many show no face."""
    rows = []
    for name, (count, rejected, faceless) in groups.items():
        scores = [1] * rejected + [math.nan] * faceless + [-1] * (count - rejected - faceless)
        rows += [("bonafide", f"{name}{n}", name.strip("_"), s) for n, s in enumerate(scores)]
    return pd.DataFrame(rows, columns=["label", "subject", "skin", "score"])


def clopper_pearson(errors, counts, tail=0.025):
    errors, counts = np.array(errors), np.array(counts)
    lows = np.nan_to_num(beta.ppf(tail, errors, counts - errors + 1))
    highs = np.nan_to_num(beta.ppf(1 - tail, errors + 1, counts - errors), nan=1)
    return GroupRates(errors / counts, lows, highs)


def test_two_groups_get_the_intervals_of_the_formula():
    rows = pad_bench.evaluate(live_faces(a=(200, 40, 0), b=(100, 5, 0)), threshold=0, by="skin")
    gaps = by_metric(rows, group="skin")
    (a, b), (low_a, low_b), (high_a, high_b) = clopper_pearson([40, 5], [200, 100])
    bounds = [a - b - math.hypot(a - low_a, high_b - b), a - b + math.hypot(high_a - a, b - low_b)]
    assert list(gaps.loc["bpcer-gap", ["value", "low", "high"]]) == pytest.approx([0.15, *bounds])
    low = brentq(lambda r: a - r * b - math.hypot(a - low_a, r * (high_b - b)), 0, 4)
    high = brentq(lambda r: a - r * b + math.hypot(high_a - a, r * (b - low_b)), 4, 1000)
    assert list(gaps.loc["bpcer-ratio", ["value", "low", "high"]]) == pytest.approx([4, low, high])
    assert list(gaps.loc["bpcer-gap", ["verdict", "highest_group"]]) == ["differs", "a"]
    assert gaps["verdict"]["bpnrr-gap"] == "unclear"


@pytest.mark.parametrize("rates", [[0.1] * 8, [0.02, 0.05, 0.05, 0.2], [0.3, 0.01]])
def test_the_intervals_cover_the_true_gap_and_ratio(rates):
    rng, counts = np.random.default_rng(0), np.arange(1, len(rates) + 1) * 40
    covered = []
    for errors in rng.binomial(counts, rates, (300, len(rates))):
        plain = clopper_pearson(errors, counts)
        widened = clopper_pearson(errors, counts, tail_for_lower_bound(len(rates)))
        (_, gap), (_, ratio) = largest_gap(plain, widened), largest_ratio(plain, widened)
        true_gap, true_ratio = np.ptp(rates), max(rates) / min(rates)
        covered.append([gap.low <= true_gap <= gap.high, ratio.low <= true_ratio <= ratio.high])
    assert (np.mean(covered, axis=0) >= 0.95).all()


def test_small_groups_are_named_and_an_unknown_group_is_none():
    file = save(live_faces(dark=(60, 0, 30), light=(60, 0, 0), rare=(4, 1, 0), _=(50, 50, 0)))
    command = ["evaluate", file, "--threshold", 0, "--by", "skin"]
    page = " ".join(padbench(*command, "--fairness", "groups.svg").stdout.split())
    assert "fewer than 30 people: rare (4)." in page
    assert "50.0% for dark and 0.0% for light. These groups differ." in page
    gaps = by_metric(pad_bench.evaluate(file, threshold=0, by="skin"), group="skin")
    assert list(gaps.loc["bpcer-gap", ["value", "verdict"]]) == [0.25, "too few"]
    assert gaps["value"]["bpnrr-ratio"] == math.inf
    assert gaps["low"]["bpnrr-ratio"] > 1
    assert "rare (4)" in Path("groups.svg").read_text()
    assert "--by" in refusal(*command[:-2], "--fairness", "groups.svg")


def test_the_groups_that_are_said_to_differ_are_those_with_the_evidence():
    file = save(live_faces(a=(300, 90, 0), b=(300, 3, 0), one=(1, 1, 0), other=(1, 0, 0)))
    page = " ".join(padbench("evaluate", file, "--threshold", 0, "--by", "skin").stdout.split())
    assert "30.0% for a and 1.0% for b. These groups differ." in page


def test_a_runs_gap_is_that_of_its_groups_rows(data):
    pad_bench.run("toy-supervised", "holdout", data=data, seeds=[0, 1], options={"noise": 150})
    key = pd.DataFrame({"subject": [f"{n:03}" for n in range(10)], "team": list("abcdefghij")})
    rows = pad_bench.evaluate("toy-supervised", key=key, by="team", resamples=0)
    rows = rows.query("fold != 'mean' and attack == 'all'")
    for metric in ("apcer", "bpcer"):
        of_groups = rows.query("metric == @metric and group != ''")["value"]
        assert by_metric(rows, group="team")["value"][f"{metric}-gap"] == np.ptp(of_groups) > 0
