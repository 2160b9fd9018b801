"""`evaluate --html`: the test report of one system."""

import base64
import hashlib
import html
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import pad_bench
from browser import assert_every_column_is_printed, assert_nothing_is_cut_on_a_screen, opened, table
from helpers import enter, padbench, random_scores, refusal, save, write_dataset, write_listing
from pad_bench.api import GateFailed


def text_of(file="report.html"):
    return html.unescape(Path(file).read_text())


def test_a_failed_gate_gives_a_whole_report_that_needs_no_other_file(tmp_path):
    scores = random_scores(60)
    scores.loc[::40, "score"] = None
    Path("private").mkdir()
    test = tmp_path / save(scores, "private/test.csv")
    command = ["evaluate", test, "--dev", save(random_scores(seed=1), "private/dev.csv")]
    command += ["--by", "device", "--require", "apcer=90%,bpcer=1%", "--html", "out/report.html"]
    output = padbench(*command, code=1).stdout
    assert output.index("does not meet") < output.index("APCER")
    first = text_of("out/report.html")
    padbench(*command, code=1)
    assert text_of("out/report.html") == first
    files = re.findall(r"base64,([^\"]*)", first)
    assert "private" not in first + "".join(base64.b64decode(file).decode() for file in files)
    assert hashlib.sha256(test.read_bytes()).hexdigest() in first
    assert "nothing here is a certification" in first
    assert [file.name for file in Path("out").iterdir()] == ["report.html"]

    with opened("out/report.html") as tab:
        assert "does not meet" in tab.locator(".answer.bad .lead").inner_text()
        assert [row["verdict"] for row in table(tab, "requirements")] == ["met", "missed"]
        threshold = float(table(tab, "thresholds")[0]["threshold"])
        phone = scores.query("device == 'phone' and attack == ''")["score"].dropna()
        counts = [row["bona fide rejected"] for row in table(tab, "groups")]
        assert f"{(phone >= threshold).sum()} of {len(phone)}" in counts
        assert tab.locator("img").count() == 2
        with tab.expect_download() as started:
            tab.locator('[data-name="attacks"]').get_by_role("link", name="CSV").click()
        assert started.value.suggested_filename.endswith("attacks.csv")
        replay = pd.read_csv(started.value.path()).set_index("attack").loc["replay"]
        assert replay["accepted"] == (scores.query("attack == 'replay'")["score"] < threshold).sum()
        assert_nothing_is_cut_on_a_screen(tab)
        assert_every_column_is_printed(tab)


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("score < 99", {}, "No threshold was fixed beforehand"),
        ("attack == ''", {"threshold": 1, "require": "bpcer=90%"}, "meets every requirement"),
        ("attack != ''", {"threshold": 1, "require": "bpcer=9%"}, "does not show"),
        ("score < 99", {"threshold": 1, "higher_means": "bona-fide"}, "A score below it is called"),
    ],
)
def test_a_report_says_what_its_data_allows(query, options, expected):
    try:
        pad_bench.evaluate(random_scores().query(query), html="report.html", **options)
    except GateFailed:
        assert expected == "does not show"
    assert expected in text_of()
    assert not re.search(r"\bnan\b", re.sub(r'base64,[^"]*', "", text_of()))


def test_a_report_replaces_no_other_page():
    Path("mine.html").write_text("mine")
    assert "would be lost" in refusal("evaluate", save(random_scores()), "--html", "mine.html")
    assert "ends in .html" in refusal("evaluate", "scores.csv", "--html", "scores.csv")


def test_one_fold_of_a_run_has_a_report():
    write_listing("data")
    enter("mine", 2, protocol="leave-one-attack-out")
    pad_bench.evaluate(next(Path("results").glob("*/*/*/print-*")), html="report.html")
    assert "lack the folds replay" in text_of()


def test_a_fold_that_has_not_run_meets_no_budget():
    write_listing("data")
    enter("mine", 9, protocol="leave-one-attack-out")
    (lost,), (kept,) = (Path("results").glob(f"*/*/*/{fold}-*") for fold in ("print", "replay"))
    shutil.rmtree(lost)
    gate = ["--require", "apcer=90%", "--html", "report.html"]
    assert "APCER in print is unknown" in padbench("evaluate", "mine", *gate, code=1).stderr
    padbench("evaluate", kept, *gate)
    assert "meets every requirement, subject to the warnings" in text_of()
    assert 'class="answer good"' not in text_of()
    assert text_of().count("padbench did not see how") == 1


def test_the_opening_has_the_rate_that_the_gate_goes_by():
    scores = random_scores().assign(score=lambda rows: (rows["label"] == "attack") * 1.0)
    scores.loc[scores.query("label == 'bonafide'").index[:30], "score"] = None
    pad_bench.evaluate(scores, threshold=0.5, html="report.html")
    assert "rejects 25.00% of bona fide samples" in text_of()


@pytest.mark.slow
def test_the_audits_verdict_reaches_the_site_and_the_reports(data):
    pad_bench.run("toy-supervised", "holdout", data=data)
    pad_bench.evaluate("toy-supervised", html="report.html")
    assert "has not been checked" in text_of()

    def with_larger_prints(folder):
        for file in folder.glob("print-*"):
            Image.open(file).resize((48, 48)).save(file)
        return folder

    big = with_larger_prints(write_dataset(Path("big"), 30))
    pad_bench.audit_data(big)
    pad_bench.run("toy-supervised", "holdout", data=big, out="later")
    shutil.rmtree(os.environ["PADBENCH_CACHE"])
    enter("other", 1, big, "leave-one-attack-out", out="later")
    pad_bench.leaderboard("later", html="site")
    pad_bench.evaluate("later/toy-supervised", html="report.html")
    for page in ["report.html", *Path("site").glob("*.html")]:
        assert "The cue image-size alone gives away print." in text_of(page)
    assert text_of().index("SHORTCUT") < text_of().index("<table")
    (record,) = Path("later").glob("*/*/toy*/*/record.json")
    assert hashlib.sha256(record.with_name("test.csv").read_bytes()).hexdigest() in text_of()

    pad_bench.export("results/toy-supervised", "door.padbench")
    pad_bench.evaluate("door.padbench", data=big, html="report.html")
    assert "has not been checked" in text_of()
    assert hashlib.sha256(Path("door.padbench").read_bytes()).hexdigest() in text_of()
    pad_bench.audit_data(big)
    pad_bench.evaluate("door.padbench", data=big, html="report.html")
    assert "found a shortcut" in text_of()
