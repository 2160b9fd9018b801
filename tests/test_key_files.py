"""`--key`: labels and further columns from a second file."""

import math
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pad_bench
from helpers import by_metric, enter, padbench, random_scores, refusal, save, write_listing
from pad_bench.api import UserError
from pad_bench.scores import building

SCORES = "a.jpg 0.9\nb.jpg 0.8\nc.jpg 0.2\nd.jpg 0.1\n"
KEY = "a.jpg bonafide\nc.jpg spoof\nb.jpg bonafide\nd.jpg spoof\n"
LIVE_IS_HIGH = ("--higher-means", "bona-fide")
FIGURES = ["group", "attack", "metric", "value", "low", "high", "unit", "caveat"]


def evaluate(scores, key, **options):
    options = {"higher_means": "bona-fide", "resamples": 0, "threshold": 0.5} | options
    return pad_bench.evaluate(save(scores, "scores.txt"), key=save(key, "key.txt"), **options)


def counts(rows):
    """The attacks and the bona fide samples with a score, and how many of each were misjudged."""
    acer = by_metric(rows).loc["acer"]
    return tuple(acer[["attacks", "bona_fide", "attack_errors", "bona_fide_errors"]])


def assert_same_figures(rows, expected):
    def figures(table):
        return table[FIGURES].sort_values(FIGURES[:3], ignore_index=True)

    pd.testing.assert_frame_equal(figures(rows), figures(expected))


def apart(merged, *score_columns):
    """A merged table as scores and a key in another order."""
    score_columns = ["id", "score", *score_columns]
    key = merged.drop(columns=score_columns[1:]).sample(frac=1, random_state=0)
    return merged[score_columns], key


def test_a_challenges_two_files_are_joined_by_id():
    page = padbench("evaluate", save(SCORES, "s.txt"), "--key", save(KEY, "k.txt"), *LIVE_IS_HIGH)
    assert "k.txt (columns id=1, label=2) by id" in " ".join(page.stdout.split())
    assert by_metric(evaluate(SCORES, KEY)).value["eer"] == 0


@pytest.mark.parametrize(
    ("scores", "key", "options"),
    [
        ("filename,prediction\n" + SCORES.replace(" ", ","), "file class\n" + KEY, {}),
        (SCORES.replace(" ", ",").replace("\n", ",\n"), KEY.replace(" ", ";;"), {}),
        ("utt score\n" + SCORES, "utt label\n" + KEY, {}),
        ("# id score\n" + SCORES, "The key of the challenge\n\n" + KEY, {}),
        (SCORES.replace(".9", ",9").replace(".8", ",8"), KEY.replace(" ", "\t"), {}),
        (SCORES.replace(" ", ";"), "bonafide,a.jpg\nspoof,c.jpg\nlive,b.jpg\nfake,d.jpg", {}),
        ("1 0.9\n2 0.8\n3 0.2\n4 0.1", "4,0\n2,1\n3,0\n1,1", {"labels": {1: "live"}}),
        ("0,9\n0,8\n0,2\n0,1", "1,0\n1,0\n0,0\n0,0", {"labels": {1: "live"}}),
        ("score\n0,9\n0,8\n0,2\n0,1", "truth\nlive\nlive\nfake\nfake", {}),
        (
            ",score\n1,0.9\n2,0.8\n3,0.2\n4,0.1",
            ",label\n4,fake\n1,live\n3,fake\n2,live",
            {},
        ),
        ("a.jpg live 0.9\nb.jpg live 0.8\nc.jpg fake 0.2\nd.jpg fake 0.1", KEY, {}),
        (SCORES.replace("\n", " 7\n"), KEY, {"columns": {"id": 1, "score": 2}}),
        (SCORES, KEY.replace("\n", " x\n"), {"key_columns": {"id": 1, "label": 2}}),
        (SCORES, KEY.replace("\n", " x\n"), {"columns": {"label": 2}, "key_columns": {"id": 1}}),
        (
            "probe p ms\n" + SCORES.replace("\n", " 7\n"),
            "probe truth site\n" + KEY.replace("\n", " x\n"),
            {"columns": {"id": "probe", "score": "p", "label": "truth"}},
        ),
        ("".join(f"/data/set/{line}\n" for line in SCORES.splitlines()), KEY, {}),
        (SCORES, "".join(f".\\{line}\n" for line in KEY.splitlines()), {}),
        (SCORES.replace("a.", "\u00e9."), KEY.replace("a.", "e\u0301."), {}),
    ],
)
def test_files_as_people_write_them_give_the_same_result(scores, key, options):
    assert counts(evaluate(scores, key, **options)) == (2, 2, 0, 0)


def test_two_files_from_savetxt_need_only_the_label_and_the_polarity():
    np.savetxt("scores.txt", [0.9, 0.4, math.nan, 0.6, 0.1, 0.2])
    np.savetxt("labels.txt", [1, 1, 1, 0, 0, 0])
    options = {"key": "labels.txt", "labels": {1: "bonafide"}, "threshold": 0.5}
    rows = pad_bench.evaluate("scores.txt", higher_means="bona-fide", **options)
    assert counts(rows) == (3, 2, 1, 1)
    assert by_metric(rows).value["bpnrr"] == 1 / 3
    with pytest.raises(UserError, match="Say what a high score"):
        pad_bench.evaluate("scores.txt", **options)


def test_dataframes_are_joined_like_files():
    scores = pd.DataFrame({"p": [0.9, math.nan, 0.6, 0.1]})
    key = pd.DataFrame([True, True, False, False])
    options = {"labels": {True: "live"}, "higher_means": "bona-fide", "threshold": 0.5}
    assert counts(pad_bench.evaluate(scores, key=key, **options)) == (2, 1, 1, 0)

    scores.index = key.index = list("abcd")
    assert counts(pad_bench.evaluate(scores, key=key[::-1], **options)) == (2, 1, 1, 0)


@pytest.mark.parametrize("own_columns", [(), ("attack",), ("subject", "device"), ("label",)])
def test_a_key_gives_the_figures_and_intervals_of_the_merged_file(own_columns):
    merged = random_scores(subjects=8)
    scores, key = apart(merged, *own_columns)
    options = {"threshold": 1, "by": "device", "resamples": 100, "higher_means": "attack"}
    assert_same_figures(
        pad_bench.evaluate(scores, key=key, **options), pad_bench.evaluate(merged, **options)
    )


@pytest.mark.parametrize(
    ("scores", "key"),
    [
        ("video id score\n1 1 0.9\n1 2 0.3\n2 1 0.2\n2 2 0.6", "id label\n2 fake\n1 live"),
        ("video score\nv 0.9\nv 0.3\nw 0.2\nw 0.6", "path label\nw fake\nv live"),
        ("a 0.9\nb 0.3\nc 0.2\nd 0.6", "id video label\nd w fake\na v live\nb v live\nc w fake"),
        (
            "video id score\nv 1 0.9\nv 2 0.3\nw 1 0.2\nw 2 0.6",
            "video id label\nw 1 fake\nw 2 fake\nv 1 live\nv 2 live",
        ),
    ],
)
def test_frames_are_averaged_whichever_file_names_the_video(scores, key):
    assert counts(evaluate(scores, key)) == (1, 1, 0, 0)
    assert counts(evaluate(scores, key, level="frame")) == (2, 2, 1, 1)


@pytest.mark.parametrize(
    ("scores", "key", "message"),
    [
        (SCORES.replace("d.jpg 0.1\n", ""), KEY, "lacks 1 of the samples in k.txt: d.jpg."),
        ("a.jpg live 0.9\nb.jpg live 0.8\nc.jpg fake 0.2", KEY, "samples in k.txt: d.jpg."),
        (SCORES.replace("d.", "D."), KEY, "d.jpg. It has 1 that the key lacks: D.jpg."),
        (SCORES.replace("0.9", "FAIL"), KEY, "'a.jpg' whose score is not valid"),
        (SCORES + "a.jpg 0.5", KEY, "s.txt, line 5: the id 'a.jpg' is also on line 1"),
        (SCORES + "./a.jpg 0.5", KEY, "s.txt, line 5: the id './a.jpg' is also on line 1"),
        (SCORES, KEY + "c.jpg live", "k.txt, line 5: the id 'c.jpg' is also on line 2"),
        (SCORES.replace(".jpg", ""), KEY, "The scores have 'a', and the key has 'a.jpg'"),
        ("dev/a 0.9\ndev/b 0.1", "test/a live\ntest/b fake", "No id of s.txt is in k.txt"),
        ("0.9\n0.8\n0.2", "live\nfake", "s.txt has 3 rows and k.txt has 2"),
        ("0.9\n0.8\n0.2\n0.1", KEY, "k.txt names its samples, as in 'a.jpg', and s.txt does not"),
        (SCORES, "live\nlive\nfake\nfake", "s.txt names its samples"),
        ("0\n0.9\n0.1", "0\n1\n0", "which pandas writes as a header"),
        (
            "id label score\na.jpg live 1\nb.jpg fake 1\nc.jpg fake 0\nd.jpg fake 0",
            KEY,
            "s.txt, line 3, and k.txt, line 3, are one sample but have different labels",
        ),
        (
            "id,attack,score\na,,1\nb,print,0",
            "id,label,attack\na,live,\nb,fake,replay",
            "different attacks",
        ),
        ("subject,score\np,1\nq,0", "subject,label\nq,fake\np,live", "differ in 'subject'"),
        ("v 1\nw 0", "video label\nv live\nw fake\nw live", "with another label or attack"),
        (
            "a 0.9\nb 0.1",
            "id video label\na v live\nb v fake",
            "the video 'v' has another label or attack",
        ),
        (SCORES, KEY.replace("a.jpg bonafide", "a.jpg bonafied"), "check that row's label"),
        (SCORES, KEY.replace("b.jpg bonafide", "b.jpg bonafied"), "line 3: 'bonafied' is not"),
        (SCORES, "a.jpg 2\nb.jpg 2\nc.jpg 3\nd.jpg 3", "--key-column label=NAME"),
        (SCORES, KEY.replace("\n", " print\n"), "--key-column label=NAME"),
        ("a 0.9 0.1\nb 0.2 0.8", "a live\nb fake", "--column score=NAME"),
        (SCORES, "id,label\n", "k.txt has no rows"),
    ],
)
def test_a_fault_is_named(scores, key, message):
    arguments = [save(scores, "s.txt"), "--key", save(key, "k.txt"), "--label", "1=live"]
    assert message in refusal("evaluate", *arguments, *LIVE_IS_HIGH)


def test_the_limit_on_joined_rows(monkeypatch):
    monkeypatch.setattr(building, "MAX_JOINED_ROWS", 4)
    with pytest.raises(UserError, match=r"key\.txt has over 4 rows"):
        evaluate(SCORES, KEY + "e.jpg spoof")


def test_a_missing_score_is_a_non_response_only_on_request_and_with_a_caveat():
    rows = evaluate(SCORES.replace("b.jpg 0.8\n", ""), KEY, missing="no-response")
    assert by_metric(rows).value[["bpnrr", "headline"]].tolist() == [0.5, 0.25]
    assert rows["caveat"].str.match("MISSING SCORES.*b.jpg").all()


def test_a_score_without_a_label_is_left_out_with_a_caveat():
    rows = evaluate(SCORES + "e.jpg 0.7\n", KEY)
    assert counts(rows) == (2, 2, 0, 0)
    assert rows["caveat"].str.match("NOT IN KEY.*e.jpg").all()


def test_a_key_without_labels_brings_groups_and_drops_no_sample():
    merged = random_scores(subjects=4)
    key = merged[["id", "device"]][1:]
    rows = pad_bench.evaluate(merged.drop(columns="device"), key=key, by="device", threshold=1)
    merged.loc[0, "device"] = ""
    expected = pad_bench.evaluate(merged, by="device", threshold=1)
    assert_same_figures(rows.assign(caveat=""), expected.assign(caveat=""))


def test_one_key_or_two_serve_the_dev_and_the_test_scores():
    test, dev = random_scores(subjects=6), random_scores(subjects=6, seed=1)
    (test_scores, test_key), (dev_scores, dev_key) = apart(test), apart(dev)
    options = {"higher_means": "attack", "resamples": 100}
    expected = pad_bench.evaluate(test, dev=dev, **options)
    training = random_scores(subjects=2, seed=2).drop(columns="score")
    manifest = pd.concat(
        [test_key.assign(split="test"), dev_key.assign(split="val"), training.assign(split="train")]
    ).rename(columns={"id": "path"})
    for keys in [
        {"dev": dev_scores, "key": test_key, "dev_key": dev_key},
        {"dev": dev_scores, "key": pd.concat([test_key, dev_key])},
        {"dev": dev_scores, "key": manifest},
        {"dev": dev, "key": test_key},
    ]:
        assert_same_figures(pad_bench.evaluate(test_scores, **keys, **options), expected)

    with pytest.raises(UserError, match=f"dev DataFrame lacks 1 .*{dev['id'][0]}"):
        pad_bench.evaluate(test_scores, dev=dev_scores[1:], key=manifest, **options)


@pytest.mark.parametrize(
    ("scores", "dev", "key"),
    [("0.9\n0.1", "0.2\n0.8", "live\nfake"), ("1 0.9\n2 0.1", "1 0.2\n2 0.8", "1 live\n2 fake")],
)
def test_the_test_sets_labels_are_never_given_to_dev_samples(scores, dev, key):
    with pytest.raises(UserError, match="--dev-key"):
        evaluate(scores, key, dev=save(dev, "dev.txt"))


def test_compare_pairs_two_files_through_their_key():
    a = save(SCORES.replace("a.", "x/a."), "a.txt")
    b = save("d.jpg 0.7\nc.jpg 0.2\nb.jpg 0.8\nx\\a.jpg 0.9\n", "b.txt")
    key = save(KEY.replace("a.", "x/a."), "key.csv")
    options = {"key": key, "higher_means": "bona-fide", "threshold": 0.5, "resamples": 0}
    rows = pad_bench.compare(a, b, flips="flips.csv", **options)
    assert by_metric(rows).value["apcer"] == 0.5
    assert pd.read_csv("flips.csv")["id"].tolist() == ["d.jpg"]
    with pytest.raises(UserError, match="would be lost"):
        pad_bench.compare(a, b, flips=key, **options)


def test_convert_merges_the_two_files_and_never_overwrites_the_key():
    arguments = ["--to", "padbench", "--key", save(KEY, "key.csv"), *LIVE_IS_HIGH]
    padbench("convert", save(SCORES), "out.csv", *arguments)
    assert pd.read_csv("out.csv")[["id", "label", "score"]].to_numpy().tolist() == [
        ["a.jpg", "bonafide", -0.9],
        ["b.jpg", "bonafide", -0.8],
        ["c.jpg", "attack", -0.2],
        ["d.jpg", "attack", -0.1],
    ]
    assert "would be lost" in refusal("convert", "scores.csv", "key.csv", *arguments)


@settings(max_examples=25, deadline=None)
@given(
    scores=st.dictionaries(
        st.from_regex(r"s[a-cA-C\u00e9/_]{0,4}\.png", fullmatch=True), st.floats(0, 1), min_size=2
    ),
    random=st.randoms(),
    separator=st.sampled_from([" ", ",", ";", "\t"]),
)
def test_each_score_gets_its_own_label(scores, random, separator):
    labels = {name: ["bonafide", "attack"][index % 2] for index, name in enumerate(scores)}
    key_lines = [
        unicodedata.normalize("NFD", name).replace("/", "\\") + separator + label
        for name, label in labels.items()
    ]
    random.shuffle(key_lines)
    rows = pad_bench.convert(
        save("".join(f"{name}{separator}{score!r}\n" for name, score in scores.items())),
        "out.csv",
        to="padbench",
        key=save("\n".join(key_lines), "key.txt"),
        higher_means="attack",
    )
    assert rows["label"].tolist() == list(labels.values())
    assert rows["score"].tolist() == list(scores.values())


@pytest.fixture
def manifest():
    """The manifest of a stored run called `vendor`, with a column that the run does not have."""
    folder = write_listing("data", subjects=30, takes=1)
    enter("vendor", gap=1)
    rows = pd.read_csv(folder / "manifest.csv")
    return rows.assign(glasses=np.where(rows["subject"] % 2, "yes", "no"))


def test_a_key_brings_groups_to_a_stored_run_and_changes_nothing_else(manifest):
    plain = pad_bench.evaluate("vendor", resamples=100)
    absolute = manifest["path"].map(lambda path: str(Path("data", path).absolute()))
    key = manifest.assign(path=absolute, subject=1, attack="other", category="x", label=0)
    rows = pad_bench.evaluate("vendor", key=key, by=["glasses", "category"], resamples=100)
    assert_same_figures(rows[rows["group"] == ""], plain)

    (stored,) = Path("results").rglob("test.csv")
    scores = pd.read_csv(stored).merge(
        manifest[["path", "glasses"]], left_on="video", right_on="path"
    )
    threshold = by_metric(plain.query("fold == 'holdout'")).threshold["bpcer"]
    for value, group in scores[scores["label"] == "bonafide"].groupby("glasses"):
        bpcer = by_metric(rows.query("fold == 'holdout'"), group=f"glasses={value}").value["bpcer"]
        assert bpcer == (group["score"] >= threshold).mean()


def test_what_a_key_cannot_do_for_a_run_is_refused_and_what_it_lacks_is_named(manifest):
    def arguments(key, *more):
        return "evaluate", "vendor", "--resamples", "0", "--key", save(key, "key.csv"), *more

    by = ("--by", "glasses")
    assert "--by COLUMN" in refusal(*arguments(manifest))
    assert "Did you mean 'glasses'" in refusal(*arguments(manifest, "--by", "glases"))
    assert "cannot change a run's labels" in refusal(*arguments(manifest.assign(label="live"), *by))
    repeated = pd.concat([manifest, manifest.assign(glasses="maybe")])
    assert "with another glasses" in refusal(*arguments(repeated, *by))

    only_prints = manifest[manifest["attack"] == "print"][["path", "glasses"]]
    notes = " ".join(padbench(*arguments(only_prints, *by)).stderr.split())
    assert "of the run's test samples" in notes
    assert "-0-0.png" in notes
