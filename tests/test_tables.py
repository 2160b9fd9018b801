"""Each table shows the figure that it names, and each figure has one interval everywhere."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import (
    SHARED,
    by_metric,
    enter,
    figure,
    json_rows,
    needs_shared,
    padbench,
    random_scores,
    save,
    write_dataset,
    write_listing,
)
from pad_bench.evaluation.estimate_table import EstimateTable, TableHeadline
from pad_bench.evaluation.keys import HEADLINE, Aggregate, EstimateKey

BOUNDS = ["value", "low", "high"]


def headline(rows):
    (row,) = rows.query("metric == 'headline' and fold == 'mean'")[BOUNDS].to_numpy()
    return row.tolist()


def words(*arguments, code=0):
    return " ".join(padbench(*arguments, code=code).stdout.split())


def test_a_table_refuses_two_figures_with_one_tidy_place():
    key = EstimateKey(HEADLINE, Aggregate.MEAN, "test", Aggregate.ALL)
    table = EstimateTable(TableHeadline(key, "acer", ""))
    table.add(key, {}, {"value": 0.1})
    with pytest.raises(ValueError, match="two estimates"):
        table.add(EstimateKey(HEADLINE, "mean", "test", Aggregate.ALL), {}, {"value": 0.2})
    assert table.headline_row["value"] == 0.1


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["holdout", "leave-one-attack-out"])
def test_an_identical_seed_changes_no_interval_in_any_command(protocol):
    request = {"data": write_dataset(Path("data"), subjects=20)}
    one = pad_bench.run("toy-frozen", protocol, **request)
    two = pad_bench.run("toy-frozen", protocol, seeds=[0, 1], **request)
    np.testing.assert_allclose(two[BOUNDS], one[BOUNDS], atol=1e-12)
    assert headline(pad_bench.evaluate("results")) == headline(two)
    assert headline(pad_bench.leaderboard()) == headline(two)


def test_a_mean_over_folds_without_errors_keeps_the_bound_of_its_subjects():
    write_listing("data", subjects=20)
    listed = pad_bench.list_samples("leave-one-attack-out", data="data")
    scores = save(listed.assign(score=(listed["label"] == "attack").astype(int)))
    rows = pad_bench.enter("perfect", scores, protocol="leave-one-attack-out", data="data")
    rows = rows[rows["metric"].isin(["headline", "acer", "hter", "apcer", "bpcer", "eer"])]
    assert set(rows["fold"]) == {"print", "replay", "mean"}
    np.testing.assert_allclose(rows[BOUNDS], [[0, 0, 1 - 0.025 ** (1 / 6)]] * len(rows))


def test_errors_never_lower_the_upper_bound_and_dev_subjects_do_not_set_it():
    dev = save(random_scores(subjects=3, gap=99, seed=1), "dev.csv")
    scores, highs = random_scores(subjects=6, takes=12, gap=99), []
    for errors in range(5):
        scores.loc[scores.index[::36][:errors], "score"] = 999  # one of each subject's bona fides
        highs.append(by_metric(pad_bench.evaluate(save(scores), dev=dev)).high[["acer", "bpcer"]])
    assert highs[0].tolist() == pytest.approx([1 - 0.025 ** (1 / 6)] * 2)
    assert (np.diff(highs, axis=0) > 0).all()


def check_one_hter(test, dev):
    rows = by_metric(pad_bench.evaluate(test, dev=dev))
    assert rows.loc["hter-dev-eer", BOUNDS].tolist() == rows.loc["hter", BOUNDS].tolist()
    page = words("evaluate", test, "--dev", dev, "--threshold", "bpcer=20%")
    assert page.index("ACER at dev EER") < page.index("oracle threshold")
    assert "dev EER" not in page[page.index("oracle threshold") :]
    return rows


def test_the_dev_eer_threshold_has_one_interval_and_is_no_oracle():
    check_one_hter(save(random_scores(subjects=3)), save(random_scores(3, seed=1), "dev.csv"))


@needs_shared
def test_the_case_of_two_intervals():
    folder = SHARED / "cases" / "two-intervals"
    row = check_one_hter(folder / "few-test.csv", folder / "few-dev.csv").loc["hter"]
    assert row.low <= 0.0671
    assert row.high >= 0.7742


@pytest.mark.parametrize(("budget", "flagged"), [("0.1%", True), ("4%", False)])
def test_a_budget_that_dev_cannot_resolve_is_flagged(budget, flagged):
    dev = save(random_scores(subjects=10, seed=1), "dev.csv")  # 30 bona fide samples
    arguments = ["evaluate", save(random_scores()), "--dev", dev, "--threshold", f"bpcer={budget}"]
    assert figure(json_rows(*arguments), attack="all", metric="acer")["under_resolved"] == flagged
    assert ("dev set is too small to resolve" in words(*arguments)) == flagged


def test_compare_prints_the_equalised_figures_under_an_equalised_headline():
    """Fine noise gives the bona fides away as distributed, and equalising removes it."""
    rng, lines = np.random.default_rng(0), ["path,label,subject,cropped"]
    for index in range(60):
        grain = rng.normal(0, 0 if index % 2 else 1.5, (96, 96))
        smooth = Image.fromarray(rng.uniform(80, 160, (24, 24)).astype(np.uint8)).resize((96, 96))
        Image.fromarray((np.asarray(smooth) + grain).astype(np.uint8)).save(f"{index}.png")
        lines.append(f"{index}.png,{['live', 'attack'][index % 2]},{index // 2},yes")
    rules = "name = 'p'\nversion = 1\nheadline = { metric = 'auc' }"
    request = {"data": save("\n".join(lines), "m.csv"), "equalise": True, "options": {"size": 96}}
    rows = pad_bench.run("sharpness", save(rules, "p.toml"), **request).query("fold == 'mean'")
    auc = rows.query("metric == 'auc' and attack == 'all'").set_index("test_set")["value"]
    assert auc["test"] < auc["test/as-distributed"] - 0.1
    ranked = f"{100 * auc['test']:.2f}"
    page = words("compare", "results", "results")
    assert f"A {ranked}%" in page
    assert f"AUC {ranked} {ranked}" in page
    board = words("leaderboard")
    assert "as is" in board
    assert "oracle" not in board


LISTED = """
from dataclasses import replace
from pad_bench.api import *
from pad_bench.datasets.manifest import read_manifest

padbench_datasets = hookimpl(lambda: [DatasetSpec("listed", "", f"{__name__}:Listed")])

class Listed:
    def load(self, path):
        dataset = read_manifest(path)
        return replace(dataset, lists=lambda name: [
            s.id for s in dataset.samples if int(s.subjects[0]) % 3 == int(name)
        ])
"""


@pytest.mark.slow
def test_the_gate_decides_by_the_headline_where_there_are_several_test_sets():
    """B is much better on one test set and worse on the other, so it is better in the mean."""
    write_listing("data", subjects=300)
    rules = "name = 'p'\nversion = 1\nlists = { train = '0', tests = { a = '1', b = '2' } }"
    request = {"protocol": save(rules, "p.toml"), "data": "listed=data"}
    request["plugins"] = save(LISTED, "listed.py")
    listed = pad_bench.list_samples(**request)
    subject = listed["id"].str.split("-").str[0].astype(int)
    wrong = {"a": subject % 3 == 1, "b": (subject % 3 == 2) & (subject < 90)}
    for name, is_wrong in wrong.items():
        scores = listed.assign(score=((listed["label"] == "attack") != is_wrong).astype(int))
        pad_bench.enter(name, save(scores), out=name, **request)
    page = words("compare", "a", "b", "--gate")
    assert "A 50.00%, B 15.00%" in page
    assert "B is better." in page
    assert "print 50.00 15.00" in page
    padbench("compare", "b", "a", "--gate", code=1)


def test_a_headline_says_that_it_is_the_worst_attacks():
    write_listing("data")
    enter("a", 2)
    assert "ACER in %, for the worst attack" in words("leaderboard")
    assert "for the worst attack" in words("evaluate", "results")


@pytest.mark.slow
def test_people_who_may_be_shared_are_named_in_every_table_row_and_page(data):
    manifest = data / "manifest.csv"
    save(pd.read_csv(manifest).drop(columns="subject"), manifest)
    run = ["run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", data]
    padbench(*run)
    commands = [
        [*run, "--dry-run"],
        run,
        ["evaluate", "results", "--det", "det.svg"],
        ["compare", "results", "results"],
        ["control", "results"],
        ["robustness"],
        ["score", "results", data / "live-0-0.png", "--cropped"],
        ["leaderboard", "--html", "site"],
    ]
    for command in commands:
        for format in ("table", "markdown", "latex"):
            assert "80 of 80 samples name no subject" in words(*command, "--format", format)
        assert all("name no subject" in row["caveat"] for row in json_rows(*command))
    for file in [Path("det.svg"), *Path("site").glob("*.html"), *Path("site").rglob("*.svg")]:
        assert "POSSIBLE LEAK" in file.read_text()


def test_a_control_character_in_a_name_breaks_no_output():
    write_listing("data", species=("red\x1b[31m", "nul\x01"))
    enter("a", 2)
    pad_bench.evaluate("results", det="det.svg")
    pad_bench.leaderboard(html="site")
    assert "red\\x1b[31m" in set(ElementTree.parse("det.svg").getroot().itertext())
    texts = [padbench("evaluate", "results", "--format", f).stdout for f in ("table", "latex")]
    texts += [file.read_text() for file in Path("site").rglob("*.*")]
    assert not any("\x1b" in text or "\x01" in text for text in texts)
