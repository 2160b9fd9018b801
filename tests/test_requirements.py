"""`evaluate --require`."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import pad_bench
from helpers import enter, padbench, refusal, save, write_listing
from pad_bench.api import GateFailed
from pad_bench.evaluation.requirements import parse_budgets
from pad_bench.metrics.intervals import units_needed


def people(count, errors=0, species="", takes=1):
    """Scores for the threshold 0, of which those of the first people are errors."""
    sign = 1 if species else -1
    rows = {
        "label": "attack" if species else "bonafide",
        "attack": species,
        "subject": np.arange(count).repeat(takes),
        "score": sign * np.where(np.arange(count) < errors, -1.0, 1.0).repeat(takes),
    }
    return pd.DataFrame(rows)


def verdicts(scores, require):
    try:
        rows, passed = pad_bench.evaluate(scores, threshold=0, require=require), True
    except GateFailed as failure:
        rows, passed = failure.rows, False
    rows = rows[rows["metric"].str.startswith("require-")].set_index("metric")
    assert passed == (rows["verdict"] == "met").all()
    return rows


def test_a_budget_is_met_from_the_number_of_people_that_the_failure_names():
    needed = math.ceil(math.log(0.025) / math.log(0.99))
    for count, takes, verdict in [(needed, 1, "met"), (needed - 1, 5, "not shown")]:
        scores = pd.concat([people(100), people(count, 0, "print", takes), people(900, 0, "mask")])
        rows = verdicts(scores, "apcer=1%,bpcer=5%")
        assert list(rows["verdict"]) == [verdict, "met"]
    assert rows["people_needed"]["require-apcer"] == needed
    result = padbench("evaluate", save(scores), "--threshold", 0, "--require", "apcer=1%", code=1)
    assert f"{needed} people for each attack" in result.stderr
    assert "not shown" in result.stdout


def test_the_people_needed_allow_for_the_measured_rate():
    rows = verdicts(people(100, 2), "bpcer=5%")
    needed = int(rows["people_needed"].iloc[0])
    assert beta.ppf(0.975, 0.02 * needed + 1, 0.98 * needed) <= 0.05
    assert beta.ppf(0.975, 0.02 * (needed - 1) + 1, 0.98 * (needed - 1)) > 0.05
    assert units_needed(0.05, 0.05) is None
    missed = verdicts(people(100, 6), "bpcer=5%").iloc[0]
    assert missed["verdict"] == "missed"
    assert pd.isna(missed["people_needed"])


def test_samples_without_a_score_or_a_missing_class_do_not_pass():
    live, attacks = people(1000), people(1000, 8, "print")
    live.loc[800:, "score"] = attacks.loc[100:, "score"] = np.nan
    rows = verdicts(pd.concat([live, attacks]), "apcer=5%,bpcer=5%")
    assert list(rows["value"]) == [0.08, 0.2]
    assert list(verdicts(people(1000), "apcer=5%,bpcer=5%")["verdict"]) == ["not shown", "met"]


def test_samples_that_name_no_subject_meet_no_budget():
    live, attacks = people(500).astype({"subject": str}), people(500, 0, "print")
    live.loc[400:, "subject"] = ""
    scores = pd.concat([live, attacks])
    rows = verdicts(scores, "apcer=5%,bpcer=5%,acer=5%")
    assert list(rows["verdict"]) == ["met", "not shown", "not shown"]
    assert list(rows["people"]) == [500, 400, 400]
    file = save(people(100).drop(columns="subject"))
    result = padbench("evaluate", file, "--threshold", 0, "--require", "bpcer=5%", code=1)
    assert "100 samples name no subject" in " ".join(result.stderr.split())


def test_each_fold_of_a_run_must_meet_the_budget():
    enter("theirs", 9, write_listing("data", 60), "leave-one-attack-out")
    with pytest.raises(GateFailed, match="APCER in print") as failure:
        pad_bench.evaluate("theirs", require="apcer=1%")
    assert set(failure.value.rows.query("metric == 'require-apcer'")["fold"]) == {"print", "replay"}
    padbench("evaluate", "theirs", "--require", "apcer=30%", "--require", "acer=60%")


@pytest.mark.parametrize(
    "texts",
    [["apcer=0.5%,bpcer=5%"], ["APCER <= 0,5 %; BPCER=5"], ["macer=.5%", "bpcer=5%,"]],
)
def test_budgets_may_be_typed_in_any_usual_way(texts):
    assert parse_budgets(texts) == {"apcer": "0.5", "bpcer": "5"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no list of budgets"),
        ("apcer", "no list of budgets"),
        ("apcer=0.01", "with the sign"),
        ("apcer=0%", "No test can show"),
        ("eer=1%", "Unknown rate"),
        ("apcer=1%,apcer=2%", "two budgets"),
        ("apcer=1%", "Give --dev or --threshold"),
    ],
)
def test_what_is_no_requirement_is_refused(text, cause):
    file = save(pd.concat([people(9), people(9, 0, "print")]))
    assert cause in refusal("evaluate", file, "--require", text)
