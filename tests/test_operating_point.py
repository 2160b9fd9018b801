"""Threshold rules in protocol files, and in `run`, `score` and `export`."""

from pathlib import Path

import pandas as pd
import pytest

import pad_bench
from helpers import padbench, refusal
from pad_bench.api import UserError
from pad_bench.splits.protocol import Protocol


def protocol(threshold):
    return Protocol(name="mine", version=1, threshold=threshold)


@pytest.mark.parametrize(
    "spellings",
    [
        ("dev-bpcer", "dev-bpcer=5%", "BPCER = 5.0 %"),
        ("dev-apcer=0.5%", "apcer=0,5%"),
        ("dev-apcer-pooled=10%", "apcer-pooled=10"),
        ("dev-eer", "EER"),
    ],
)
def test_the_spellings_of_one_rule_are_one_protocol(spellings):
    assert {protocol(text).threshold for text in spellings} == {spellings[0]}


@pytest.mark.parametrize(
    ("value", "cause"),
    [('"dev-apcer"', "with any percentage"), ("0.5", "'own'"), ('"apcer=0.01"', "with the sign")],
)
def test_a_protocol_file_with_no_rule_is_refused(data, value, cause):
    Path("mine.toml").write_text(f'name = "mine"\nversion = 1\nthreshold = {value}\n')
    with pytest.raises(UserError, match=cause):
        pad_bench.run("toy-supervised", "mine.toml", data=data)


def dev_rates(rows, threshold):
    """The worst species' APCER and the BPCER on the run's dev set, by counting."""
    (file,) = Path(rows.attrs["folder"]).glob("*/dev.csv")
    dev = pd.read_csv(file)
    is_accepted = dev["score"] < threshold
    return is_accepted.groupby(dev["attack"]).mean().max(), 1 - is_accepted[
        dev["attack"].isna()
    ].mean()


def threshold_of(rows):
    return rows.query("metric == 'bpcer'")["threshold"].iloc[0]


@pytest.mark.slow
def test_a_rule_gives_one_threshold_in_a_file_in_run_in_score_and_in_export(data):
    Path("mine.toml").write_text('name = "mine"\nversion = 1\nthreshold = "dev-apcer=1%"\n')
    from_file = pad_bench.run("toy-supervised", "mine.toml", data=data, out="a")
    from_option = pad_bench.run(
        "toy-supervised", "holdout", data=data, threshold="apcer=1%", out="b"
    )
    plain = pad_bench.run("toy-supervised", "holdout", data=data)
    strict = threshold_of(from_file)
    assert dev_rates(from_file, strict)[0] == 0
    assert dev_rates(plain, threshold_of(plain))[0] > 0
    assert threshold_of(from_option) == strict
    assert set(from_option["protocol"]) == {"holdout+dev-apcer=1%"}

    photo = data / "live-0-0.png"
    for run, rule in [("b", None), ("results", "apcer=1%")]:
        assert pad_bench.score(run, photo, cropped=True, threshold=rule)["threshold"][0] == strict
        pad_bench.export(run, "door.padbench", threshold=rule)
        assert pad_bench.load("door.padbench").threshold == strict
    assert pad_bench.load("door.padbench", threshold="eer").threshold == threshold_of(plain)
    assert pad_bench.score("door.padbench", photo, cropped=True, threshold=3)["threshold"][0] == 3

    pad_bench.leaderboard("b", html="site")
    pages = "".join(page.read_text() for page in Path("site").rglob("*.html"))
    assert "--protocol holdout --data data" in pages
    assert "--threshold dev-apcer=1%" in pages


def test_the_protocols_own_rule_is_no_other_run_and_the_table_has_the_threshold(data):
    rows = pad_bench.run("toy-supervised", "holdout", data=data)
    command = ["run", "--detector", "toy-supervised", "--protocol", "holdout", "--data", data]
    result = padbench(*command, "--threshold", "eer")
    assert "Reusing" in result.stderr
    assert f"at or above {threshold_of(rows):.6g} is called an attack" in result.stdout
    assert "with any percentage" in refusal(*command, "--threshold", "acer=1%")
