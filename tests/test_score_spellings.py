"""Failure codes, the spellings of numeric labels, and score files whose columns have no names."""

import math

import pandas as pd
import pytest

import pad_bench
from helpers import by_metric, padbench, refusal, save, write_listing

LIVE_IS_HIGH = {"higher_means": "bona-fide", "resamples": 0}


def morph_log(header):
    """Ten calls for each class, of which two failed. No morph with a score is below 0.5."""
    lines = [header]
    for number in range(20):
        truth, score = [("bonafide", 0.2), ("morph", 0.8)][number % 2]
        score, code = (-1, 8) if number < 4 else (score, 0)
        lines.append(f"p{number}.ppm {int(score > 0.5)} {score} {code} {truth}")
    return save("\n".join(lines), "log.txt")


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("+1,a,0.9\n+1,b,0.8\n-1,c,0.2\n-2,d,0.1", "+1"),
        ("label,score\n1.0,0.9\n1.0,0.8\n0.0,0.2\n0.0,0.1", "1.0"),
        ("".join(f"{a:.18e} {b:.18e}\n" for a, b in [(1, 0.9), (1, 0.8), (0, 0.2), (0, 0.1)]), "1"),
        ("0.9 1\n0.8 1\n0.2 0\n0.1 0", "+1"),
        ("Results\n1 0,9\n1 0,8\n-1 0,2\n-1 0,1", "1,0"),
    ],
)
def test_equal_numbers_are_one_label_and_plain_columns_need_no_numbers(text, label):
    eer = by_metric(pad_bench.evaluate(save(text), labels={label: "bonafide"}, **LIVE_IS_HIGH))
    assert eer.loc["eer", ["value", "attacks", "bona_fide"]].tolist() == [0, 2, 2]
    assert "Say what a high score" in refusal("evaluate", "scores.csv", "--label", f"{label}=live")


def test_numbered_attacks_are_species_so_that_the_worst_one_counts():
    text = "+1,a,0.9\n-1,b,0.1\n-1,c,0.2\n-1,d,0.3\n-2,e,0.8"
    rows = pad_bench.evaluate(save(text), labels={1: "live"}, threshold=0.5, **LIVE_IS_HIGH)
    assert by_metric(rows).value[["apcer", "apcer-pooled"]].tolist() == [1, 0.25]


@pytest.mark.parametrize(
    "text",
    [
        "1 print 0.9\n0 print 0.2\n0 replay 0.1",  # the second column would be the species
        "1 1 0.9\n0 1 0.6\n0 0 0.1",  # labels and decisions
        "1 0.1 0.9\n0 0.8 0.2\n0 0.7 0.3",  # a probability for each class
        "1 1\n0 1\n0 0",
    ],
)
def test_doubtful_columns_are_not_guessed(text):
    options = ["--label", "1=live", "--higher-means", "attack"]
    assert "by number if there is no header" in refusal("evaluate", save(text), *options)


def test_a_number_among_the_column_names_is_a_name():
    scores = pd.DataFrame({"y": [1, 0], 0: [0.6, 0.3], 1: [0.4, 0.7]})
    options = {"columns": {"label": "y", "score": 1}, "labels": {1: "live"}, **LIVE_IS_HIGH}
    assert by_metric(pad_bench.evaluate(scores, **options)).value["auc"] == 0


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("image isMorph score returnCode truth", {"no_response": -1}),
        ("image isMorph score returnCode truth", {}),
        ("image decision score status truth", {"no_response": "-1.0", "higher_means": "attack"}),
    ],
)
def test_a_failed_call_is_no_accepted_morph(header, options):
    rows = pad_bench.evaluate(
        morph_log(header), columns={"label": "truth"}, threshold=0.5, **options
    )
    assert by_metric(rows).value[["apnrr", "bpnrr", "apcer"]].tolist() == [0.2, 0.2, 0]


def test_a_likely_failure_code_is_pointed_out_until_it_is_declared():
    log = morph_log("image decision score status truth")
    arguments = ["evaluate", log, "--column", "label=truth", "--higher-means", "attack"]
    assert "--no-response -1" in " ".join(padbench(*arguments).stderr.split())
    assert not padbench(*arguments, "--no-response", "-1").stderr


def test_codes_match_before_the_sign_changes_and_before_frames_are_averaged():
    text = "video,label,score\nv,live,1\nv,live,-1.00\nv,live,3\nw,fake,Fail\nx,fake,-inf\ny,fake,2"
    options = {"higher_means": "bona-fide", "no_response": [-1, "FAIL", -math.inf]}
    rows = pad_bench.convert(save(text), "out.csv", to="bob", **options)
    assert rows["score"].fillna(0).tolist() == [2, 0, 0, 2]


def test_a_failure_in_the_first_row_is_no_title():
    save("FAIL\n0.9\n", "live.txt")
    save("0.1\n", "spoof.txt")
    pyeer = pad_bench.evaluate("genuine=live.txt,impostor=spoof.txt", no_response="fail")
    assert by_metric(pyeer).value["bpnrr"] == 0.5

    columns = ["--column", "label=1", "--column", "score=2", "--higher-means", "attack"]
    message = refusal("evaluate", save("live FAIL\nlive 0.1\nfake 0.9"), *columns)
    assert "line 1: the score 'FAIL' is not a number" in message
    assert "--no-response" in message


def test_compare_and_enter_take_failure_codes():
    a = save("id,label,score\na,live,0.1\nb,live,0.2\nc,fake,0.9", "a.csv")
    b = save("id,label,score\na,live,0.1\nb,live,-1\nc,fake,0.9", "b.csv")
    assert by_metric(pad_bench.compare(a, b, no_response=-1, resamples=0)).value["bpnrr"] == 0.5

    data = write_listing("data", subjects=20, takes=1)
    samples = pad_bench.list_samples("holdout", data=data)
    samples["score"] = (samples["label"] == "attack") * 0.5
    is_tested = (samples["set"] == "test") & (samples["label"] == "bonafide")
    samples.loc[is_tested.idxmax(), "score"] = -1
    rows = pad_bench.enter("vendor", samples, protocol="holdout", data=data, no_response=-1)
    assert set(rows[rows["metric"] == "bpnrr"]["value"]) == {1 / is_tested.sum()}
