"""Runs on pairs, their tables, and the commands that use their models."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.svm import SVC

import pad_bench
from folder_helpers import words
from helpers import padbench, refusal, save
from pad_bench.api import UserError
from pad_bench.testing import assert_conforms
from pair_helpers import PLUGIN, PROTOCOL, benchmark_of, save_manifest, write_pairs

COLOUR = {"recogniser": "colour"}
PLAIN = 'name = "plain"\nversion = 1\npairs = true\nheadline = { metric = "eer" }\n'


@pytest.fixture(autouse=True)
def rows():
    Path("plain.toml").write_text(PLAIN)
    return write_pairs()


def run(detector, protocol="plain.toml", **arguments):
    return pad_bench.run(detector, protocol, data="pairs", plugins=PLUGIN, **arguments)


def stored(result, pattern="test-*both.csv"):
    (file,) = Path(result.attrs["folder"]).glob(f"*/{pattern}")
    scores = pd.read_csv(file)
    scores[["document", "live"]] = scores["video"].str.split(" + ", regex=False, expand=True)
    return scores


def colour(name, folder="pairs"):
    return np.asarray(Image.open(f"{folder}/{name}")).mean((0, 1))


def differences(pairs):
    return np.array([colour(document) - colour(live) for document, live in pairs])


def rates_by_brute_force(bona_fide, morphs):
    """Each operating point, from the errors at every threshold."""
    thresholds = [*np.unique([*bona_fide, *morphs]), np.inf]
    errors = [((morphs < at).mean(), (bona_fide >= at).mean()) for at in thresholds]
    rates = {}
    for percent in (1, 5, 10):
        rates[f"bpcer@apcer-pooled={percent}"] = min(b for m, b in errors if m <= percent / 100)
        rates[f"apcer-pooled@bpcer={percent}"] = min(m for m, b in errors if b <= percent / 100)
    return rates | {"auc": (morphs[:, None] > bona_fide).mean()}


def test_each_role_is_measured_against_all_bona_fide_attempts():
    write_pairs("many", people=80)
    result = pad_bench.run("colour-gap", PROTOCOL, data="many", plugins=PLUGIN)
    scores = stored(result)
    bona_fide = scores.query("label == 'bonafide'")["score"].to_numpy()
    overall = result.query("fold == 'mean' and attack == 'all'").set_index(["test_set", "metric"])
    morphs = scores.query("label == 'attack'")
    for role, attempts in [*morphs.groupby("role"), ("both", morphs)]:
        for metric, value in rates_by_brute_force(bona_fide, attempts["score"].to_numpy()).items():
            assert overall.loc[(role, metric), "value"] == pytest.approx(value), (role, metric)
    assert overall.loc[("accomplice", "eer"), "value"] > overall.loc[("criminal", "eer"), "value"]
    assert set(result.query("metric == 'headline'")["test_set"]) == {"both"}
    assert set(result["unit"]) == {"subject"}

    # The same people with each attempt twice are no more evidence.
    twice = pd.concat([scores, scores.assign(id=scores["id"] + "b", video=scores["video"] + "b")])
    once, doubled = (
        pad_bench.evaluate(save(each)).query("metric == 'auc'") for each in (scores, twice)
    )
    assert set(once["test_set"]) == {"criminal", "accomplice", "both"}
    np.testing.assert_allclose(once[["value", "low", "high"]], doubled[["value", "low", "high"]])

    text = padbench("evaluate", "colour-gap").stdout
    assert (
        text.index("criminal  ") < text.index("BPCER at MACER 10%") < text.index("MACER at BPCER")
    )


@pytest.mark.slow
def test_both_kinds_of_detector_share_a_board_that_names_their_input():
    single, paired = run("toy-supervised"), run("colour-gap")
    assert stored(single)["video"].tolist() == stored(paired)["video"].tolist()
    for document, scores in stored(single).groupby("document")["score"]:
        assert scores.tolist() == pytest.approx([colour(document).mean()] * len(scores), abs=0.5)

    train = benchmark_of(protocol="plain.toml").folds[0].train
    (seen,) = Path("models").glob("*/seen.json")
    morphs = {attempt.path for attempt in train if attempt.is_attack}
    assert json.loads(seen.read_text())["train"]["attacks"] == len(morphs)  # each of them once

    pad_bench.fuse(["toy-supervised", "colour-gap"], name="fused")
    listed = pad_bench.list_samples("plain.toml", data="pairs")
    assert all(Path(path).is_file() for path in listed["live_photo"])
    entered = listed.assign(score=range(len(listed))).drop(columns="fold")
    pad_bench.enter("vendor", save(entered), protocol="plain.toml", data="pairs")
    pad_bench.audit_data("pairs")

    board = pad_bench.leaderboard().query("metric == 'headline'").drop_duplicates("label")
    inputs = board.query("role != 'floor'").set_index("label")["input"].to_dict()
    assert inputs == {
        "toy-supervised": "document",
        "colour-gap": "pair",
        "fused": "pair",
        "vendor": "unknown",
    }
    assert board.query("role == 'floor'")["input"].tolist() == ["document"]
    for format in ("table", "markdown", "latex"):
        text = padbench("leaderboard", "--format", format).stdout
        assert all(word in text for word in ("input", "document", "accomplice")), format


@pytest.mark.slow
def test_equalising_the_control_and_robustness_leave_the_live_photo_alone():
    result = run("live-only", PROTOCOL)
    pad_bench.control("live-only", through=16)
    pad_bench.robustness("live-only")
    files = list(Path(result.attrs["folder"]).rglob("*.csv"))
    assert len(files) > 20
    for file in files:
        for video, score in pd.read_csv(file)[["video", "score"]].to_numpy():
            pixels = np.asarray(Image.open(f"pairs/{video.split()[2]}"))
            assert score == pytest.approx(np.square(pixels / 255).sum()), file

    gap = run("colour-gap", PROTOCOL)
    assert (stored(gap)["score"] != stored(gap, "test-*distributed.csv")["score"]).all()


def test_a_faceless_live_photo_is_a_non_response_and_an_unreadable_one_leaves_the_attempt_out(
    rows, capsys
):
    tested = sorted({a.live_photo.path.name for a in benchmark_of().folds[0].test_samples})
    boxes = {f"{prefix}face_{name}": value for prefix in ("", "live_")
             for name, value in {"x": 0, "y": 0, "width": 32, "height": 32}.items()}  # fmt: skip
    rows = rows.drop(columns="cropped").assign(**boxes)
    rows.loc[rows["live_photo"] == tested[0], "live_face_x"] = 500
    save_manifest(rows)
    Path("pairs", tested[1]).write_bytes(b"damaged")

    paired = run("colour-gap")
    notes = words(capsys.readouterr().err)
    assert re.search(rf"No face in 1 of 39 live photos: \S+{tested[0]}", notes)
    assert len(re.findall(rf"Cannot read the live photo \S+{tested[1]}", notes)) == 1
    assert "in 2 of 80 attempts, files cannot" in pad_bench.leaderboard()["set_apart"].iloc[0]

    # The run's rates are the leaderboard's, which count a non-response as a rejection.
    own, ranked = (
        each.query("metric == 'eer' and attack == 'all' and fold == 'mean'").set_index("test_set")
        for each in (paired, pad_bench.leaderboard(metrics="eer"))
    )
    assert own["value"].to_dict() == ranked["value"].to_dict()
    assert own.loc["both", "value"] == paired.query("metric == 'headline'")["value"].iloc[0]

    single = run("toy-frozen")
    scores = stored(paired)
    assert scores["live"][scores["score"].isna()].tolist() == [tested[0]] * 2
    assert stored(single)["score"].notna().all()
    for result in (paired, single):
        assert tested[1] not in set(stored(result)["live"])
        assert result["incomplete"].all()


def test_a_detector_of_pairs_needs_a_protocol_of_pairs_and_the_right_method():
    arguments = ["run", "--plugin", PLUGIN, "--data", "pairs", "--detector"]
    assert "Use --protocol differential-morph" in refusal(
        *arguments, "live-only", "--protocol", "holdout"
    )
    assert "documents, live_photos" in refusal(*arguments, "forgets-pairs", "--protocol", PROTOCOL)


def test_pairs_go_with_folds_of_unseen_attacks(rows):
    is_late = rows["subject"].str[1:].astype(int) % 4 == 2
    save_manifest(
        rows.assign(attack=is_late.map({True: "a", False: "b"}).where(rows["subject2"] != ""))
    )
    rule = 'threshold = "dev-bpcer"\nfolds = { each = "attack", train_on = "others" }\n'
    Path("plain.toml").write_text(PLAIN + rule + "split = { test = 0.5 }")
    eers = run("colour-gap").query("metric == 'eer' and attack == 'all'")
    by_fold = eers.pivot(index="fold", columns="test_set", values="value")
    assert set(by_fold) == {"criminal", "accomplice", "both"}
    np.testing.assert_allclose(by_fold.loc["mean"], by_fold.loc[["a", "b"]].mean())


def test_identity_distance_is_the_distance_and_embeds_each_image_once(monkeypatch, tmp_path):
    monkeypatch.setenv("EMBEDDED_LOG", str(tmp_path / "log"))
    scores = stored(run("identity-distance", options=COLOUR))
    expected = np.linalg.norm(differences(scores[["document", "live"]].to_numpy()), axis=1)
    np.testing.assert_allclose(scores["score"], expected, atol=0.2)

    result = run("embedding-difference", options=COLOUR)
    assert len(Path("log").read_text()) == len(list(Path("pairs").glob("*.png")))
    assert {file.suffix for file in Path("results").rglob("*.*")} <= {".csv", ".json"}

    train = benchmark_of(protocol="plain.toml").folds[0].train
    features = differences((a.path.name, a.live_photo.path.name) for a in train)
    svm = SVC(gamma="scale", class_weight="balanced").fit(features, [a.is_attack for a in train])
    scores = stored(result)
    expected = svm.decision_function(differences(scores[["document", "live"]].to_numpy()))
    np.testing.assert_allclose(scores["score"], expected, atol=0.03)


@pytest.mark.slow
def test_another_recogniser_option_or_weights_file_gives_other_scores():
    def scores(**options):
        return stored(run("identity-distance", options=COLOUR | options))["score"]

    Path("weights").write_text("1")
    plain = scores(weights="weights")
    np.testing.assert_allclose(
        scores(weights="weights", recogniser_options='{"gain": 3}'), 3 * plain
    )
    Path("weights").write_text("2")
    np.testing.assert_allclose(scores(weights="weights"), 2 * plain)
    with pytest.raises(UserError, match="Did you mean 'gain'"):
        scores(recogniser_options={"gian": 3})
    with pytest.raises(UserError, match="weights gone do not exist"):
        scores(weights="gone")


@pytest.mark.slow
def test_score_export_and_load_give_the_runs_scores():
    Path("weights.txt").write_text("2")
    scores = stored(run("identity-distance", PROTOCOL, options=COLOUR | {"weights": "weights.txt"}))
    documents, photos = (("pairs/" + scores[name]).tolist() for name in ("document", "live"))
    pad_bench.export("identity-distance", "gate.padbench")
    found = pad_bench.score("identity-distance", documents, live_photos=photos, cropped=True)
    np.testing.assert_allclose(found["score"], scores["score"])
    assert found[["file", "live_photo"]].to_numpy().T.tolist() == [documents, photos]
    with pytest.raises(UserError, match="because it takes pairs"):
        pad_bench.export("identity-distance", "gate.onnx")

    Path("weights.txt").unlink()
    model = pad_bench.load("gate.padbench", plugins=PLUGIN)
    assert model.card.takes_pairs
    results = model.score_batch(documents, live_photos=map(Image.open, photos), cropped=True)
    np.testing.assert_allclose([result.score for result in results], scores["score"])
    assert [result.decision for result in results] == found["decision"].tolist()
    assert model.score(documents[0], live_photo=photos[0], cropped=True) == results[0]
    assert model.score_clip(documents[:1], live_photo=photos[0], cropped=True) == results[0]

    damaged = model.score(documents[0], live_photo=b"damaged", cropped=True)
    assert (damaged.decision, damaged.reason[:11]) == ("unreadable", "live photo:")
    faceless = model.score(documents[0], live_photo=photos[0], box=(0, 0, 32, 32))
    assert (faceless.accepted, faceless.reason) == (False, "live photo: no face was found")
    itself = model.score(documents[0], live_photo=Image.open(documents[0]), cropped=True)
    assert (itself.accepted, itself.reason) == (False, "live photo: it is the document itself")
    with pytest.raises(UserError, match="Give `live_photo`"):
        model.score(documents[0])
    with pytest.raises(UserError, match="one live photo for each"):
        model.score_batch(documents, live_photos=photos[1:], cropped=True)


def test_score_pairs_files_only_where_that_is_clear():
    run("colour-gap"), run("toy-frozen")
    documents = ["pairs/doc-0.png", "pairs/morph-0.png", "pairs/doc-1.png"]
    photos = ["pairs/live-0-0.png", "pairs/live-0-1.png"]

    def score(files, live_photos, detector="colour-gap"):
        return pad_bench.score(detector, files, live_photos=live_photos, cropped=True)

    assert score(documents, photos[0])["file"].tolist() == documents
    assert score(documents[0], photos)["live_photo"].tolist() == photos
    assert score(documents[0], "plain.toml")["decision"].tolist() == ["unreadable"]
    for arguments, message in [
        ((documents, photos), "unclear how 3 documents meet 2"),
        ((documents, []), "Give --live-photo"),
        ((documents, documents[1]), "is the document itself"),
        ((documents, "gone.png"), "The live photo 'gone.png' does not exist"),
        ((documents, photos[0], "toy-frozen"), "takes no --live-photo"),
    ]:
        with pytest.raises(UserError, match=message):
            score(*arguments)


@pytest.mark.slow
def test_a_model_is_evaluated_on_new_pairs_and_explained():
    run("colour-gap")
    write_pairs("new", seed=1, prefix="q")
    found = pad_bench.evaluate("colour-gap", data="new", require="apcer=100%")
    counts = found.query("metric == 'hter' and attack == 'all'").set_index("test_set")
    assert counts["attacks"].to_dict() == {"both": 40, "criminal": 20, "accomplice": 20}
    assert set(counts["bona_fide"]) == {40}
    with pytest.raises(UserError, match="is not new"):
        pad_bench.evaluate("colour-gap", data="pairs")

    pictures = pad_bench.explain("colour-gap")["file"]
    assert {Path(file).stem for file in pictures} == {"worst-scored", "gap"}


@pytest.mark.slow
def test_a_detector_of_pairs_is_tuned_on_dev():
    result = run("embedding-difference", options=COLOUR, tune={"c": [0.1, 10]})
    (record,) = Path(result.attrs["folder"]).glob("*/record.json")
    assert len(json.loads(record.read_text())["tuning"]["trials"]) == 2
    assert json.loads(record.read_text())["untracked_code"] == {}
    assert list(Path("cache/features").glob("*/*/*"))  # so the next run can use them


@pytest.mark.slow
def test_plugin_check_takes_detectors_of_pairs_and_recognisers():
    assert_conforms("colour-gap", plugins=[PLUGIN], data=["pairs"])
    found = pad_bench.check_plugin(PLUGIN)
    failed = found.query("status == 'failed'")
    assert failed[["name", "check"]].to_numpy().tolist() == [
        ["forgets-pairs", "contract"],
        ["centred", "batch"],
    ]
    assert found.query("name == 'colour-gap' and check == 'polarity'")["status"].item() == "passed"
