"""A detector gains nothing by declining to score: thresholds count it as the headline does."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pad_bench
from helpers import by_metric, padbench, save, write_listing

SCORES = st.lists(st.integers(0, 9).map(float) | st.just(math.nan), min_size=1, max_size=12)


def two_gaussians(seed, blank=(0, 0), count=4000):
    is_attack = np.arange(2 * count) % 2
    scores = pd.Series(np.random.default_rng(seed).normal(1.2 * is_attack))
    labels = np.where(is_attack, "attack", "live")
    return pd.DataFrame({"label": labels, "score": scores.mask(scores.between(*blank))})


def headline(blank):
    dev, test = save(two_gaussians(0, blank), "dev.csv"), save(two_gaussians(1, blank))
    return by_metric(pad_bench.evaluate(test, dev=dev, threshold="bpcer=5%", resamples=0))


def test_blanking_the_middle_scores_does_not_lower_the_headline():
    honest = headline((0, 0)).value["headline"]
    within_budget, past_it = headline((1.4, 1.6)), headline((0.6, 1.6))
    assert honest == pytest.approx(0.36, abs=0.015)
    assert within_budget.value["headline"] > honest
    assert within_budget.bona_fide_errors["headline"] / 4000 == pytest.approx(0.05, abs=0.01)
    assert past_it.value["headline"] > honest
    assert "BUDGET MISSED" in past_it.caveat["headline"]


@given(SCORES, SCORES, st.sampled_from(["eer", "bpcer=30%", "apcer=30%"]))
def test_a_rule_decides_as_if_non_responses_had_the_highest_score(live, attacks, rule):
    """Unless that would accept them, which a gate cannot."""
    rows = pd.DataFrame({"label": ["live"] * len(live) + ["attack"] * len(attacks)})
    rows = pd.concat([rows.assign(score=live + attacks), rows.iloc[[0, -1]].assign(score=[4, 5])])
    test = save("label,score\nlive,-5\nattack,-4")

    def threshold(dev):
        found = pad_bench.evaluate(test, dev=save(dev, "dev.csv"), threshold=rule, resamples=0)
        return by_metric(found).threshold["acer"]

    ours, highest = threshold(rows), threshold(rows.fillna(99))
    deciding = rows["score"][rows["label"] == "live"] if "bpcer" in rule else rows["score"]
    assert ours < 99
    assert ((deciding >= ours) == (deciding >= highest)).all()


@pytest.mark.slow
def test_declining_past_the_budget_gets_no_rank():
    """Declining all that it would reject, a system would choose its own threshold."""
    request = {"protocol": "leave-one-attack-out", "data": write_listing("data", 200)}
    listed = pad_bench.list_samples(**request)
    scores = np.random.default_rng(0).normal(1.2 * (listed["label"] == "attack"))
    pad_bench.enter("honest", save(listed.assign(score=scores)), **request)
    pad_bench.enter(
        "shy", save(listed.assign(score=np.where(scores > 0.6, np.nan, scores))), **request
    )
    board = pad_bench.leaderboard().query("metric == 'headline' and fold == 'mean'")
    board = board.set_index("label")
    assert board["value"]["shy"] < board["value"]["honest"]
    assert board["rank"].dropna().to_dict() == {"honest": 1}
    assert "it declines" in board["set_apart"]["shy"]
    runs = [next(Path("results").glob(f"*/*/{name}-*")) for name in ("shy", "honest")]
    assert "UNRANKED" in padbench("evaluate", runs[0]).stdout
    for pair in (runs, runs[::-1]):
        assert "no verdict" in padbench("compare", *pair, "--gate", code=2).stdout
