"""Reading and writing score files."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pad_bench
from helpers import by_metric, random_scores, refusal, save
from pad_bench.api import UserError
from pad_bench.scores import building
from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.scores.reading import read_scores
from pad_bench.scores.videos import by_video
from pad_bench.tabular import blocks, vocabulary

CLEAN = """id,label,attack,subject,score
a,bonafide,,007,0.25
b,attack,print,8,1.5
c,attack,replay,007,
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
TWO = {"score": [0.25, 1.5], "attack": [False, True]}


def read(text, **declared):
    return read_scores(save(text), ScoreFileOptions(**declared), ["subject"]).rows.drop(
        columns="line"
    )


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 2)
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 12)


def test_the_clean_file():
    rows = read(CLEAN)
    np.testing.assert_array_equal(rows["score"], [0.25, 1.5, math.nan])
    assert rows["species"].tolist()[1:] == ["print", "replay"]
    assert rows["text:subject"].tolist() == ["007", "8", "007"]
    assert rows["subject"][0] == rows["subject"][2] != rows["subject"][1]


@pytest.mark.parametrize(
    "text",
    [
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        CLEAN.replace("0.25", '"0,25"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", " , ").replace("\n", " \n"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        "Scores of model 3, March\n" + CLEAN,
        CLEAN.replace("label,attack,subject,score", "LABEL,Attack Type,Subject ID,Score"),
        CLEAN.replace("bonafide,", "Live,-").replace(",attack,print", ",SPOOF,Print"),
        CLEAN.replace("bonafide", "genuine").replace(",attack,replay", ",fake,replay"),
        CLEAN.replace("007,\n", "007,NaN\n").replace("1.5", "1.5E+00"),
        CLEAN.replace("007,\n", "007,#N/A\n"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(text):
    pd.testing.assert_frame_equal(read(text), read(CLEAN))


@pytest.mark.parametrize(
    ("text", "declared"),
    [
        ("is_bonafide,attack_type,score\nTRUE,,-0.25\nfalse,print,-1.5", {}),
        (
            "claimed_id;test_label;is_bonafide;attack_type;score\n1;x;True;;-0,25\n1;x;False;;-1,5",
            {},
        ),
        ("Results\n001 001 real/a -0.25\n\n001\tattack  attack/b -1.5\n", {}),
        ("label,score\nlive,-0.25\nspoof,-1.5", {"higher_means": "bona-fide"}),
        ("label,score\n0.0,0.25\n1.0,1.5", {"labels": {"1": "attack"}, "higher_means": "attack"}),
        ("label,score\n1,0.25\n0,1.5", {"labels": {1: "bonafide"}, "higher_means": "attack"}),
        (
            "img_path,labels,Prediction Score\na,bonafide,-0.25\nb,attack,-1.5",
            {
                "columns": {"label": "labels", "score": "prediction_score"},
                "higher_means": "bona-fide",
            },
        ),
        (
            "+1 -0.25\n-1 -1.5",
            {
                "columns": {"label": 1, "score": 2},
                "labels": {"1": "live", "-1": "attack"},
                "higher_means": "bona-fide",
            },
        ),
    ],
)
def test_each_format_comes_to_padbenchs_polarity(text, declared):
    rows = read(text, **declared)
    assert {"score": rows["score"].tolist(), "attack": rows["species"].notna().tolist()} == TWO


def test_an_accent_is_one_letter_however_it_is_stored():
    assert (
        read("label,subject,score\nlive,Jos\u00e9,1\nlive,Jose\u0301,2")["subject"].nunique() == 1
    )


def test_pyeers_two_lists():
    save("score\n-0.25\n", "g.txt")
    save("probe model -1,5\n", "i.txt")
    rows = read_scores("genuine=g.txt,impostor=i.txt", ScoreFileOptions()).rows
    assert {"score": rows["score"].tolist(), "attack": rows["species"].notna().tolist()} == TWO


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("attack,replay", "atack,replay"), [], "line 4: 'atack' is not valid"),
        (CLEAN.replace("1.5", "-inf"), [], "line 3: the score '-inf' is infinite"),
        (CLEAN.replace("1.5", "1e999"), [], "line 3: the score '1e999' is infinite"),
        (CLEAN.replace("1.5", "high"), [], "line 3: the score 'high' is not a number"),
        (CLEAN.replace("1.5", '"1,500"'), [], "line 3: '1,500' may have thousands or decimals"),
        (SEMICOLONS.replace("1,5", "1.500"), [], "line 3: '1.500' may have thousands"),
        ("label;score\nlive;0,5\nfake;0,7\nfake;1.500", [], "line 4: '1.500' may have thousands"),
        ("1 x b 0.1 e\n1 1 a 0.5\n1 x c 0.2 e", [], "line 1: 5 columns, where bob's format has 4"),
        (CLEAN.replace("c,", "a,"), [], "line 4: the id 'a' is also on line 2"),
        (CLEAN.replace("bonafide", "attack"), [], "lines 2 to 4: there is no bona fide sample"),
        (CLEAN.replace("1.5", ""), [], "no attack sample with a score"),
        (CLEAN.replace("bonafide,", "bonafide,print"), [], "line 3: 'print' is the attack of both"),
        (CLEAN.replace("print", "Mean"), [], "line 3: tables use 'mean' for summaries"),
        (CLEAN.replace("bonafide", "0"), [], "line 2: the label '0' means bona fide in some labs"),
        (CLEAN.replace("bonafide", "0"), ["--label", "1=attack"], "Say what a high score"),
        (CLEAN.replace("score", "p"), [], "no 'score' column"),
        (CLEAN.replace("score", "p"), ["--column", "score=p"], "Say what a high score"),
        (CLEAN, ["--column", "subject=subjekt"], "Did you mean 'subject'"),
        (CLEAN, ["--column", "scroe=p"], "Did you mean 'score'"),
        ("label,is_bonafide,attack_type,score\nlive,True,,1", [], "Say what a high score"),
        ("LA_1 A11 spoof 0.9\nLA_2 - bonafide 0.1", [], "by number if there is no header"),
        ("1 1 a 0.5\n1 x b\n1 x c 0.1", [], "line 2: 3 columns, where others have 4"),
        ("0.5\n0.7\n", [], "genuine=FILE,impostor=FILE"),
        ("label,attack,score\nlive,0.9\n", [], "line 2: 2 cells under 3 columns"),
        ("1 x b Inf\n1 1 a 0.5", [], "line 1: the score 'Inf' is infinite"),
        ("label,score\n", [], "has no rows"),
        (
            "video,label,score\nv,live,1\nw,fake,1\nv,fake,2",
            [],
            "line 4: the video 'v' has another",
        ),
    ],
)
def test_a_fault_is_named(text, options, message):
    assert message in refusal("evaluate", save(text), *options)


@pytest.mark.parametrize(("module", "limit"), [(building, "MAX_ROWS"), (vocabulary, "MAX_SPECIES")])
def test_limits(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(UserError, match="limit"):
        read(CLEAN)


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.floats(-1e18, 1e18) | st.just(math.nan)), min_size=1
    )
)
def test_a_videos_score_is_the_exact_mean_of_its_scored_frames(frames):
    lines = [f"{video},live,{score!r}" for video, score in frames]
    videos = by_video(
        read_scores(save("\n".join(["video,label,score", *lines])), ScoreFileOptions())
    )
    expected = []
    for video in dict(frames):
        scores = [score for name, score in frames if name == video and not math.isnan(score)]
        expected.append(math.fsum(scores) / len(scores) if scores else math.nan)
    np.testing.assert_array_equal(videos.rows["score"], expected)


def test_conversion_to_bob_and_back_keeps_every_figure():
    scores = random_scores(subjects=6).assign(id=lambda rows: "=" + rows["id"])
    scores.loc[0, "score"] = math.nan
    pad_bench.convert(save(scores), "bob.csv", to="bob")
    pad_bench.convert("bob.csv", "back.csv", to="padbench")
    bob = pd.read_csv("bob.csv", dtype=str, keep_default_na=False)
    np.testing.assert_array_equal([float(cell) for cell in bob["score"]], -scores["score"])
    assert bob["is_bonafide"].tolist() == (scores["label"] == "bonafide").astype(str).tolist()
    assert bob["test_label"][0] == "'=0-0-0"
    results = [pad_bench.evaluate(f, resamples=100) for f in ("scores.csv", "bob.csv", "back.csv")]
    for other in results[1:]:
        pd.testing.assert_frame_equal(*(r[["value", "low", "high"]] for r in (results[0], other)))


def test_bob_gets_videos_and_an_input_is_never_overwritten():
    name = save("id,video,label,score\n1,v,live,1\n2,v,live,2\n1,w,fake,4\n")
    rows = pad_bench.convert(name, "bob.csv", to="bob")
    assert dict(zip(rows["test_label"], rows["score"], strict=True)) == {"v": -1.5, "w": -4}
    assert by_metric(pad_bench.evaluate("bob.csv")).value["eer"] == 0
    assert "would be lost" in refusal("convert", name, Path(name).absolute(), "--to", "bob")


def test_a_placeholder_is_no_video_and_no_id():
    name = save("id,video,label,score\n,NA,fake,1\n,NA,fake,2\n,v,live,0\n,v,live,-nan")
    assert by_metric(pad_bench.evaluate(name)).attacks["eer"] == 2
    assert pad_bench.convert(name, "out.csv", to="padbench")["id"].is_unique
