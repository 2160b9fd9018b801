"""`padbench fuse` combines stored scores into a run, and learns from the dev set only."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import pad_bench
from helpers import enter, padbench, refusal, write_listing
from pad_bench.evaluation.calibration import calibrate, combine
from pad_bench.results.lookup import find_run
from pad_bench.results.runs import read_run

PLUGIN = Path(__file__).with_name("tunable.py")


@pytest.fixture
def listing():
    return write_listing("data")


def run(name, detector="dial-supervised", protocol="holdout", data="data", **arguments):
    arguments |= {"data": data, "plugins": PLUGIN, "device": "cpu", "name": name}
    return pad_bench.run(detector, protocol, **arguments)


def jobs_of(run):
    return read_run(find_run(run))


def scores_of(run, file="test.csv", job=0):
    rows = pd.read_csv(jobs_of(run)[job].folder / file)
    return rows.groupby("video").agg({"score": "mean", "label": "first"})


def headline(rows):
    return rows.query("metric == 'headline' and fold == 'mean' and attack == 'all'")["value"].item()


def samples(data="data"):
    return pad_bench.list_samples("holdout", data=data).rename(columns={"set": "split"})


def enter_rows(name, rows, **arguments):
    arguments = {"protocol": "holdout", "data": "data", "higher_means": "attack", **arguments}
    return pad_bench.enter(name, rows, **arguments)


def test_the_fused_scores_follow_the_documented_formula_and_beat_both_parts(listing):
    parts = [enter("a", 1.5, seed=1), enter("b", 2, seed=2)]
    shutil.rmtree(listing)
    fused = pad_bench.fuse(["a", "b"], name="both")

    terms, weights = [], []
    for name in "ab":
        dev = scores_of(name, "dev.csv")
        bona_fide = dev.query("label == 'bonafide'")["score"]
        weights.append(2 * roc_auc_score(dev["label"] == "attack", dev["score"]) - 1)
        terms.append((scores_of(name)["score"] - bona_fide.mean()) / bona_fide.std(ddof=0))
    expected = np.average(terms, axis=0, weights=weights)
    assert scores_of("both")["score"].to_numpy() == pytest.approx(expected)
    assert headline(fused) < min(map(headline, parts))
    assert headline(pad_bench.evaluate("both")) == headline(fused)
    assert "padbench did not see how they were made" in fused["fit_warning"][0]


def test_neither_test_labels_nor_other_test_scores_change_a_fused_score(listing):
    rows = samples()
    manifest = pd.read_csv(listing / "manifest.csv")
    manifest["split"] = manifest["path"].map(rows.set_index("id")["split"]).fillna("train")
    is_test = manifest["split"] == "test"
    flipped = manifest.copy()
    was_attack = manifest["label"] == "attack"
    flipped.loc[is_test & was_attack, ["label", "attack"]] = ["bonafide", None]
    flipped.loc[is_test & ~was_attack, ["label", "attack"]] = ["attack", "print"]
    kept = manifest["path"][is_test].to_numpy()[::2]
    is_altered = is_test & ~manifest["path"].isin(kept)

    for out, (table, shift) in {"true": (manifest, 0), "altered": (flipped, 1000)}.items():
        table.to_csv(listing / "manifest.csv", index=False)
        for seed, name in enumerate("ab"):
            scores = np.random.default_rng(seed).normal(2.0 * was_attack) - shift * is_altered
            enter_rows(name, pd.DataFrame({"id": manifest["path"], "score": scores}), out=out)
        pad_bench.fuse(["a", "b"], name="both", out=out)

    true, altered = scores_of("true/both"), scores_of("altered/both")
    assert (true["label"] != altered["label"]).all()
    assert true["score"][kept].equals(altered["score"][kept])
    assert (true["score"].drop(kept) > altered["score"].drop(kept)).all()


def test_parts_may_differ_in_frames_order_and_non_responses(listing):
    rows = samples()[["id", "label", "split"]]
    rows["score"] = np.random.default_rng(0).normal(3.0 * (rows["label"] == "attack"))
    enter_rows("stills", rows[["id", "score"]])
    frames = pd.concat(rows.assign(score=7 * rows["score"] + offset) for offset in (99, 101, 100))
    declined = rows.query("split == 'test'")["id"].iloc[0]
    frames.loc[frames["id"] == declined, "score"] = np.nan
    enter_rows("frames", frames.rename(columns={"id": "video"})[["video", "score"]][::-1])

    pad_bench.fuse(["stills", "frames"], name="both")
    fused, alone = scores_of("both")["score"], scores_of("stills")["score"]
    assert list(fused.index[fused.isna()]) == [declined]
    assert fused.corr(alone) == pytest.approx(1)
    assert "one score for each sample" in refusal("evaluate", "both", "--level", "frame")


@pytest.mark.slow
def test_a_single_seed_serves_all_and_only_common_seeds_and_folds_are_fused(data):
    protocol = "single-category"
    run("three", protocol=protocol, seeds=[0, 1, 2], folds="2d")
    run("two", protocol=protocol, seeds=[1, 2], options={"noise": 30})
    enter("entered", 2, protocol=protocol)
    rows = pad_bench.fuse(["three", "two", "entered"], name="all")

    jobs = jobs_of("all")
    assert [(job.recipe.fold, job.recipe.seed) for job in jobs] == [("2d", 1), ("2d", 2)]
    assert {part.label: part.seed for part in jobs[1].recipe.parts} == {
        "three": 2,
        "two": 2,
        "entered": 0,
    }
    assert "SEEDS LEFT OUT: only some parts have 0" in rows["caveat"][0]
    assert (
        "lacks the folds 3d" in pad_bench.leaderboard().query("label == 'all'")["set_apart"].item()
    )


@pytest.mark.slow
def test_an_equalised_fusion_of_one_class_parts_has_both_variants_and_is_relabelled(data):
    run("a", "dial-one-class", equalise=True, options={"noise": 20})
    run("b", "dial-one-class", equalise=True, options={"ideal_level": 200, "size": 8})
    rows = pad_bench.fuse(["a", "b"], name="both")

    (job,), (part,) = jobs_of("both"), jobs_of("a")
    assert job.record.test_sets.keys() == part.record.test_sets.keys()
    assert job.record.fusion.ranked != job.record.fusion.as_distributed
    assert job.recipe.learning == "supervised"
    assert rows["caveat"].str.contains("NOT ONE-CLASS").all()
    assert pad_bench.leaderboard()["set_apart"].isna().all()
    for command in (["score", "both", data / "live-0-0.png"], ["explain", "both"]):
        assert "one of its parts: 'b', 'a'" in refusal(*command)
    for command in ("control", "robustness"):
        assert "has no model of its own" in refusal(command, "both")


@pytest.mark.slow
def test_without_dev_attacks_a_fusion_stays_one_class(data):
    manifest = pd.read_csv(data / "manifest.csv", dtype=str)
    manifest["split"] = np.where(manifest["subject"] < "007", "train", "test")
    manifest.query("split == 'test' or label == 'bonafide'").to_csv(
        data / "manifest.csv", index=False
    )
    for name, noise in {"a": 0, "b": 5}.items():
        run(name, "dial-one-class", "cross-morph", options={"noise": noise})
    rows = pad_bench.fuse(["a", "b"], name="both")
    (job,) = jobs_of("both")
    assert job.recipe.learning == "one-class"
    assert [each.weight for each in job.record.fusion.ranked] == [0.5, 0.5]
    assert "ONE-CLASS" not in str(rows["caveat"][0])

    # A frozen model may have been trained on attacks.
    for name, noise in {"c": 0, "d": 5}.items():
        run(name, "dial-frozen", "cross-morph", options={"noise": noise})
    for parts, learning in {"cd": "frozen", "ac": "supervised"}.items():
        pad_bench.fuse(list(parts), name=parts)
        assert jobs_of(parts)[0].recipe.learning == learning


@pytest.mark.slow
def test_the_looks_at_a_part_stay_on_the_row_of_any_fusion_of_it(data):
    run("tuned", tune={"noise": [0, 1, 2]})
    run("plain", options={"noise": 3}, seeds=[0, 1])
    enter("other", 2)
    pad_bench.fuse(["tuned", "other"], name="inner")
    pad_bench.fuse(["inner", "other"], name="outer", out="elsewhere")
    note = pad_bench.leaderboard("elsewhere")["note"][0]
    assert "its part tuned was tuned on dev, over 3 settings" in note
    assert "its part tuned is one of 2 variants" in note
    one_job = jobs_of("plain")[0].folder
    assert "is a single job" in refusal("fuse", one_job, "other", "--name", "lucky")


@pytest.mark.slow
def test_a_fused_run_outlives_its_parts_and_follows_them_when_fused_again(listing):
    for seed, name in enumerate("abc"):
        enter(name, 2, seed=seed, out="elsewhere")
    first = pad_bench.fuse(["elsewhere/a", "elsewhere/b"], name="ab").attrs["folder"]
    assert Path(first).parts[0] == "elsewhere"
    assert pad_bench.fuse(["b", "a"], name="ab", out="elsewhere").attrs["folder"] == first
    assert "already belongs to fusion of a (entered) + b (entered)" in refusal(
        "fuse", "a", "c", "--name", "ab", "--out", "elsewhere"
    )

    enter("a", 3, seed=9, out="elsewhere")
    assert "its part a has a newer run" in " ".join(
        padbench("leaderboard", "elsewhere").stdout.split()
    )
    second = pad_bench.fuse(["a", "b"], name="ab", out="elsewhere").attrs["folder"]
    assert find_run("elsewhere/ab") == Path(second) != Path(first)
    for folder in Path("elsewhere").glob("*/*/[ab]-*"):
        shutil.rmtree(folder)
    pad_bench.fuse(["elsewhere/ab", "elsewhere/c"], name="abc")
    board = pad_bench.leaderboard("elsewhere", html="site").drop_duplicates("label")
    assert set(board.query("set_apart.isna()")["label"]) == {"ab", "abc", "c"}
    assert set(board.query("set_apart.notna()")["label"]) == {"ab (older run)"}
    pages = [page.read_text() for page in Path("site").glob("run-*.html")]
    assert any("padbench fuse c ab --name abc" in page for page in pages)
    assert len(pad_bench.compare("elsewhere/ab", "elsewhere/abc"))


def test_runs_that_do_not_fit_together_are_refused(listing):
    enter("a", 2)
    enter("b", 2, seed=1)
    enter("unseen", 2, protocol="leave-one-attack-out")
    enter("fewer", 2, data=write_listing("other", subjects=20))

    def message(*runs, name="both"):
        return refusal("fuse", *runs, "--name", name)

    assert "takes 2 to 100 runs, not 1" in message("a")
    assert "given twice" in message("a", "b", find_run("a"))
    assert "protocols holdout and leave-one-attack-out" in message("a", "unseen")
    assert "datasets data and other" in message("a", "fewer")
    assert "Unknown run 'bb'" in message("a", "bb")
    assert "already belongs to a" in message("a", "b", name="a")
    assert "would pass for another row" in message("a", "b", name="tacl")
    assert "An earlier padbench ran" in message(Path(__file__).parent / "stored/format-1", "a")
    (listing / "0-0-0.png").write_bytes((listing / "0-0-0.png").read_bytes() + b"\0")
    enter("later", 2)
    assert "different versions of data" in message("a", "later")
    assert not list(Path("results").glob("*/*/fusion-*"))


def test_a_part_without_a_dev_set_is_refused(data):
    run("a", "dial-frozen", threshold=0)
    run("b", "dial-frozen", threshold=-100)
    assert "no dev scores to calibrate it on" in refusal("fuse", "a", "b", "--name", "both")


def gaussian_parts(rng, gaps, per_class):
    is_attack = np.arange(2 * per_class) >= per_class
    return [rng.normal(gap * is_attack) for gap in gaps], is_attack


def test_a_part_that_is_reversed_or_constant_gets_no_weight():
    (good, reversed_), is_attack = gaussian_parts(np.random.default_rng(0), [2, -9], 20)
    parts = [good, reversed_, np.full(40, 0.1), np.full(40, np.nan)]
    calibrations = calibrate(parts, is_attack)
    assert [each.weight for each in calibrations] == [1, 0, 0, 0]
    assert not np.isnan(combine(parts, calibrations)).any()

    both_reversed = [reversed_, -good]
    fused = combine(both_reversed, calibrate(both_reversed, is_attack))
    assert roc_auc_score(is_attack, fused) < 0.5


@pytest.mark.parametrize(
    "distort", [lambda s: expit(30 * (s - 4)), lambda s: 1.0 * (s > 4), lambda s: 1e300 * s]
)
def test_a_part_that_is_perfect_on_dev_does_not_drown_out_the_other(distort):
    """The test's attacks are of a kind that only the second part detects."""
    rng = np.random.default_rng(0)
    dev, dev_is_attack = gaussian_parts(rng, [8, 8], 10)
    test, is_attack = gaussian_parts(rng, [0, 8], 500)
    calibrations = calibrate([distort(dev[0]), dev[1]], dev_is_attack)
    assert roc_auc_score(is_attack, combine([distort(test[0]), test[1]], calibrations)) > 0.99


def test_a_threshold_on_fused_dev_scores_holds_its_budget_nearly_as_well_as_a_parts_own():
    rng = np.random.default_rng(0)
    excess = []
    for _ in range(200):
        dev, is_attack = gaussian_parts(rng, [2, 2], 40)
        test = list(rng.normal(size=(2, 2000)))
        calibrations = calibrate(dev, is_attack)
        pairs = [(combine(dev, calibrations), combine(test, calibrations)), (dev[0], test[0])]
        fused, alone = (np.mean(new > np.sort(own[~is_attack])[-3]) for own, new in pairs)
        excess.append(fused - alone)
    assert np.mean(excess) < 0.015
