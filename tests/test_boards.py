"""What a board ranks, and what it refuses to."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import enter, padbench, refusal, save, write_listing
from test_audit import write_scenes


def headlines():
    rows = pad_bench.leaderboard()
    return rows.query("metric == 'headline' and fold == 'mean'").set_index("label")


def page(*arguments):
    return " ".join(padbench(*arguments).stdout.split())


def test_on_six_subjects_chance_does_not_share_a_rank_with_perfection():
    write_listing("data", subjects=20, takes=12)
    for name, gap in {"perfect": 99, "also perfect": 99, "random": 0}.items():
        enter(name, gap)
    assert headlines()["rank"].to_dict() == {"also perfect": 1, "perfect": 1, "random": 3}
    runs = [next(Path("results").glob(f"*/*/{name}-*")) for name in ("perfect", "random")]
    assert "B is worse" in page("compare", *runs)


@pytest.mark.parametrize(("subjects", "gaps"), [(40, (2, 2)), (14, (99, -99))])
def test_a_board_that_separates_no_pair_says_so_and_has_no_ranks(subjects, gaps):
    write_listing("data", subjects)
    for seed, gap in enumerate(gaps):
        enter(f"system {seed}", gap, seed=seed)
    assert headlines()[["rank", "set_apart"]].isna().all(axis=None)
    assert "cannot tell any two" in page("leaderboard", "--html", "site")
    assert "NO RANKS" in Path("site/index.html").read_text()
    assert all("It has no rank" in file.read_text() for file in Path("site").glob("run-*"))


@pytest.mark.slow
def test_each_version_of_the_data_has_its_own_board_the_newest_first():
    data = write_listing("data", 100)
    for name in ("old a", "old b", "old c"):
        enter(name, 4)
    before = (data / "0-0-0.png").read_bytes()
    Image.new("RGB", (2, 2)).save(data / "0-0-0.png")
    enter("new", 1)
    board = headlines()
    assert board["newest_data"].to_dict() == {"new": True} | dict.fromkeys(board.index[1:], False)
    assert (board["rank"].iloc[0], board["data_version"].nunique()) == (1, 2)
    text = page("leaderboard", "--html", "site")
    assert text.index(" new ") < text.index("EARLIER DATA") < text.index(" old a")
    assert Path("site/index.html").read_text().count("<article id") == 2
    (data / "0-0-0.png").write_bytes(before)
    enter("old a", 4)
    assert headlines()["newest_data"].to_dict() == dict.fromkeys(board.index, True) | {"new": False}


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_text(""),
        lambda file: file.unlink(),
        lambda file: file.write_text(file.read_text().replace('"run_key": "', '"run_key": "0')),
    ],
)
@pytest.mark.slow
def test_a_damaged_record_of_one_seed_makes_the_run_incomplete(data, damage):
    pad_bench.run("toy-frozen", "holdout", data=data, seeds=[0, 1], options={"noise": 40})
    damage(next(Path("results").glob("*/*/*/*-seed1-*/record.json")))
    (row,) = headlines().to_dict("records")
    assert pd.isna(row["rank"])
    assert pd.isna(row["value"])
    assert row["set_apart"].startswith("incomplete: in holdout-seed1")
    assert "is damaged" in refusal("evaluate", "results")


def test_a_run_whose_seed_is_gone_is_not_ranked(data):
    pad_bench.run("toy-frozen", "holdout", data=data, seeds=[0, 1])
    assert pad_bench.run("toy-frozen", "holdout", data=data)["incomplete"].eq(False).all()
    shutil.rmtree(next(Path("results").glob("*/*/*/*-seed1-*")))
    assert headlines()["set_apart"].item() == "incomplete: it lacks jobs of the seeds 1"
    assert pad_bench.evaluate("results")["incomplete"].all()


@pytest.mark.slow
def test_a_seed_that_was_only_tried_on_one_fold_is_named(data):
    pad_bench.run("toy-frozen", "single-category", data=data, seeds=[0, 1], folds="2d")
    pad_bench.run("toy-frozen", "single-category", data=data)
    assert headlines()[["rank", "seeds"]].values.tolist() == [[1, 1]]
    assert "SEEDS LEFT OUT: 1 " in headlines()["caveat"].item()


def test_scores_can_be_entered_again_with_the_other_polarity():
    request = {"protocol": "holdout", "data": write_listing("data")}
    listed = pad_bench.list_samples(**request)
    scores = save(listed.assign(score=(listed["label"] == "bonafide").astype(int)))
    for polarity, acer in [("attack", 1), ("bona-fide", 0), ("attack", 1)]:
        pad_bench.enter("vendor", scores, higher_means=polarity, **request)
        assert headlines().dropna(subset="rank")["value"].to_dict() == {"vendor": acer}
    assert "later scores" in headlines()["set_apart"]["vendor (replaced)"]


@pytest.mark.slow
def test_a_leak_that_the_audit_finds_marks_the_board():
    data = write_scenes("near-duplicates")
    pad_bench.run("toy-frozen", "holdout", data=data)
    assert "LEAK" not in page("leaderboard")
    pad_bench.audit_data(data)
    assert "3-print.jpg in test and 0-print.jpg in train" in page("leaderboard", "--html", "site")
    assert pad_bench.leaderboard()["caveat"].str.contains("LEAK found by the audit").all()
    assert "LEAK found by the audit" in page("evaluate", "results")
    assert "LEAK found" in pad_bench.run("toy-frozen", "holdout", data=data)["caveat"][0]
    assert all("LEAK found" in file.read_text() for file in Path("site").glob("*.html"))


@pytest.mark.slow
def test_one_fold_runs_after_an_audit_although_another_is_refused():
    """The prints show only training subjects, so their fold has no attack to test."""
    data = write_scenes()
    rows = pd.read_csv(data / "manifest.csv")
    save(rows[(rows["attack"] != "print") | (rows["split"] == "train")], data / "manifest.csv")
    pad_bench.audit_data(data)
    next(Path("cache/audits").rglob("*.audit")).write_text("damaged")
    run = ["run", "--detector", "toy-frozen", "--protocol", "leave-one-attack-out", "--data", data]
    assert "has no attack sample" in refusal(*run)
    assert "1 of 2 folds" in page(*run, "--fold", "mask")
    pad_bench.audit_data(data)
    assert len(list(Path("results").glob("*/*/floor-*/mask-*"))) == 1


def test_a_run_on_older_crops_is_set_apart_and_still_scores(data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pad_bench.preprocessing.crop_cache.VERSION", 2)
        older = pad_bench.run("toy-frozen", "holdout", data=data).attrs["folder"]
    newer = pad_bench.run("toy-frozen", "holdout", data=data).attrs["folder"]
    assert older != newer
    reasons = pad_bench.leaderboard().drop_duplicates("label").set_index("label")["set_apart"]
    assert reasons.dropna().to_dict() == {
        "toy-frozen (older crops)": "an earlier padbench found and cropped its faces"
    }
    old, new = (
        pad_bench.score(run, data / "mask-0-0.png", cropped=True) for run in (older, "toy-frozen")
    )
    assert old["score"].item() == new["score"].item()


@pytest.mark.slow
def test_robustness_does_not_count_newer_crops_as_an_effect_of_its_changes(data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pad_bench.preprocessing.crop_cache.VERSION", 2)
        older = pad_bench.run("toy-frozen", "holdout", data=data).attrs["folder"]
    # These newer crops are all alike, so the detector is at chance with or without a change.
    monkeypatch.setattr(
        "pad_bench.audit.robustness.face_region", lambda *_: Image.new("RGB", (32, 32), (8, 8, 8))
    )
    rows = pad_bench.robustness(older).drop_duplicates("treatment").set_index("treatment")
    assert rows.index[0] == "none"
    assert rows["value"]["none"] == rows["value"]["jpeg 70"] == 0.5


def test_a_leaderboard_opens_with_its_answer_and_repeats_no_footnote():
    write_listing("data", 80, ["print"])
    write_listing("other", 80)
    for name, gap, seed in [("good", 3, 0), ("close", 2.9, 0), ("poor", 0.5, 1)]:
        enter(name, gap, seed=seed)
        enter(name, gap, "other", seed=seed)
    board = pad_bench.leaderboard("results/holdout/data").query("metric == 'headline'")
    best = board.loc[board["value"].idxmin()]
    text = page("leaderboard", "results/holdout/data")
    answer = text.partition("ACER in %")[0]
    assert "the fewest errors" in answer
    assert f"ACER is {100 * best['value']:.1f}%" in answer
    assert "significantly better than poor." in answer
    for empty in ("SD", "no score", "worst attack preset", " fit "):
        assert empty not in text.partition("ACER in %")[2]
    both = page("leaderboard")
    assert both.count("Intervals are 95%") == both.count("A rank is") == 1
    assert both.count("padbench did not see how") == 2  # a finding of each leaderboard


def test_one_species_gives_no_row_twice():
    write_listing("data", species=["print"])
    enter("mine", 2)
    text = padbench("evaluate", "mine").stdout
    assert text.index("Headline") < text.index("-----")
    labels = [line.split()[0] for line in text.splitlines() if line]
    assert labels.count("print") == 1
    assert not {"mean", "all,", "HTER", "pooled"} & set(labels)
