"""Score files and keys in which a column or a line could be taken for something that it is not."""

import numpy as np
import pandas as pd
import pytest

import pad_bench
from helpers import by_metric, enter, padbench, refusal, save, write_listing
from pad_bench.api import UserError

OPTIONS = {"labels": {1: "bonafide"}, "higher_means": "bona-fide", "threshold": 0.5, "resamples": 0}
ARGUMENTS = ("--label", "1=bonafide", "--higher-means", "bona-fide")
SCORES = "id,score\na,0.9\nb,0.8\nc,0.2\nd,0.1"
ROWS = "\na,1,0.9\nb,1,0.8\nc,0,0.2\nd,0,0.1"
NO_ERRORS = (2, 2, 0, 0)


def evaluate(scores, key=None, **options):
    key = key and save(key, "key.csv")
    return pad_bench.evaluate(save(scores), key=key, **OPTIONS | options)


def counts(rows):
    """The attacks and the bona fide samples, and how many of each were misjudged."""
    acer = by_metric(rows).loc["acer"]
    return tuple(acer[["attacks", "bona_fide", "attack_errors", "bona_fide_errors"]])


@pytest.mark.parametrize("name", ["prediction", "pred", "glasses", "is_live", "live"])
def test_a_column_that_may_hold_decisions_is_not_taken_for_the_labels(name):
    text = f"filename,{name},prob" + ROWS
    assert "--column label=NAME" in refusal("evaluate", save(text), *ARGUMENTS)
    assert counts(evaluate(text, columns={"label": name})) == NO_ERRORS


def test_a_key_of_other_facts_is_not_taken_for_the_labels():
    with pytest.raises(UserError, match="--key-column label=NAME"):
        evaluate(SCORES, "id,glasses\na,1\nb,1\nc,0\nd,0")


def test_a_column_of_truth_is_found_and_the_page_says_so():
    page = padbench("evaluate", save("name,y_true,prob" + ROWS), *ARGUMENTS).stdout
    assert "columns id=name, label=y_true, score=prob" in page


def test_a_header_may_have_a_class_among_its_names():
    text = "score,live\n0.9,1\n0.8,1\n0.2,0\n0.1,0"
    assert counts(evaluate(text, columns={"label": 2, "score": 1})) == NO_ERRORS
    assert counts(evaluate(SCORES, "id,real\nd,0\na,1\nc,0\nb,1")) == NO_ERRORS


@pytest.mark.parametrize("columns", [{}, {"label": 1, "score": 2}])
def test_the_column_numbers_of_pandas_are_no_sample(columns):
    frame = pd.DataFrame(np.c_[[1, 1, 0, 0], [0.9, 0.8, 0.2, 0.1]])
    with pytest.raises(UserError, match="which pandas writes as a header"):
        evaluate(frame.to_csv(index=False), columns=columns)
    after_index = {role: number + 1 for role, number in columns.items()}
    assert counts(evaluate(frame.to_csv(), columns=after_index)) == NO_ERRORS
    assert counts(evaluate("0,1.0\n0,0.1\n1,0.9", columns=columns)) == (2, 1, 1, 0)


def test_the_column_numbers_of_pandas_are_no_row_of_a_key():
    with pytest.raises(UserError, match=r"key\.csv begins with '0,1'"):
        evaluate(SCORES, "0,1\na,1\nb,1\nc,0\nd,0")
    scores, labels = pd.Series([0.9, 0.8, 0.2, 0.1]), pd.Series([1, 1, 0, 0])
    assert counts(evaluate(scores.to_csv(), labels[::-1].to_csv())) == NO_ERRORS


def numbered_files(score_header, key_header, names="abcd"):
    """Scores and a key in the opposite order, whose first columns count their rows."""
    scores = zip(range(4), names, [0.9, 0.8, 0.2, 0.1], strict=True)
    labels = zip(range(4), names[::-1], [0, 0, 1, 1], strict=True)
    return [
        "\n".join([header, *(",".join(map(str, row)) for row in rows)])
        for header, rows in [(f"{score_header},score", scores), (f"{key_header},label", labels)]
    ]


@pytest.mark.parametrize(
    ("score_header", "key_header", "names"),
    [
        (",name", ",name", "abcd"),
        (",uid", ",sample", "1234"),
        ("row,uid", "index,uid", "7294"),
        ("id,filename", "id,image", "abcd"),
        ("id,name", "id,sample", "abcd"),
        (",clip", ",clip", "abcd"),
    ],
)
def test_row_numbers_never_win_over_real_ids(score_header, key_header, names):
    assert counts(evaluate(*numbered_files(score_header, key_header, names))) == NO_ERRORS


def test_a_misspelt_name_is_reported_and_does_not_hand_the_join_to_row_numbers():
    scores, key = numbered_files("id,filename", "id,filename")
    with pytest.raises(UserError, match=r"lacks 1 of the samples in key\.csv: x"):
        evaluate(scores, key.replace(",c,", ",x,"))


def test_a_join_by_number_or_position_must_agree_with_the_other_columns():
    scores, key = numbered_files("id,uid", "id,uid", "7294")
    with pytest.raises(UserError, match="differ in 'uid': '7' and '4'"):
        evaluate(scores, key)
    assert counts(evaluate(scores, key, columns={"id": "uid"})) == NO_ERRORS
    assert counts(evaluate(scores, key, columns={"id": "id"})) == (2, 2, 2, 2)

    scores = "take,score\nv,0.9\nv,0.8\nw,0.2\nw,0.1"
    assert counts(evaluate(scores, "take,label\nv,1\nv,1\nW,0\n,0")) == NO_ERRORS
    with pytest.raises(UserError, match="by position, but differ in 'take'"):
        evaluate(scores, "take,label\nw,0\nw,0\nv,1\nv,1")


def test_frames_are_joined_by_their_clip():
    scores = "clip,score\nv,0.9\nv,0.3\nw,0.2\nw,0.6"
    assert counts(evaluate(scores, "clip,label\nw,0\nw,0\nv,1\nv,1")) == (1, 1, 0, 0)


@pytest.mark.parametrize("video", ["video", "clip"])
def test_the_videos_of_a_manifest_group_its_samples_and_average_none(video):
    scores = "filename,score\na,0.9\nb,0.3\nc,0.2\nd,0.6"
    manifest = f"path,label,{video}\na,1,v\nb,1,v\nc,0,w\nd,0,w"
    rows = evaluate(scores, manifest)
    assert counts(rows) == (2, 2, 1, 1)
    assert by_metric(rows).unit["bpcer"] == "recording"
    assert counts(evaluate(scores, manifest, key_columns={"id": "path"})) == (2, 2, 1, 1)
    assert counts(evaluate(scores, manifest, key_columns={"video": video})) == (1, 1, 0, 0)


@pytest.mark.parametrize("columns", [{}, {"score": "label"}, {"score": 2}])
def test_a_kaggle_submission_has_its_scores_under_label(columns):
    submission = SCORES.replace("id,score", "filename,label")
    key = "filename,label\nd,0\na,1\nc,0\nb,1"
    assert counts(evaluate(submission, key, columns=columns)) == NO_ERRORS


def test_only_the_test_split_of_a_key_counts():
    key = "id,label,split\na,1,test\nb,1,test\nc,0,test\nd,0,test\ne,1,train\nf,0,val\ng,0,train"
    rows = evaluate(SCORES + "\ne,0.1\nf,0.9", key)
    assert counts(rows) == NO_ERRORS
    assert not rows["caveat"].any()

    rows = evaluate(SCORES, "id,label,split\na,1,train\nb,1,train\nc,0,train\nd,0,dev")
    assert rows["caveat"].str.match("POSSIBLE LEAK: the key marks 3 ").all()


def test_a_key_by_subject_brings_groups_to_a_score_file():
    scores = "subject,label,score\np,1,0.9\np,0,0.2\nq,1,0.3\nq,0,0.1"
    rows = evaluate(scores, "subject,glasses\nQ,yes\np,no", by="glasses")
    assert by_metric(rows, group="glasses=yes").value["bpcer"] == 1
    assert by_metric(rows, group="glasses=no").value["bpcer"] == 0


def test_a_key_by_subject_brings_groups_to_a_stored_run():
    manifest = pd.read_csv(write_listing("data", subjects=30, takes=1) / "manifest.csv")
    enter("vendor", gap=1)
    manifest["glasses"] = np.where(manifest["subject"] % 2, "yes", "no")
    by_subject = manifest[["subject", "glasses"]].drop_duplicates()

    def grouped(key):
        return pad_bench.evaluate("vendor", key=key, by="glasses", resamples=0)

    pd.testing.assert_frame_equal(grouped(by_subject), grouped(manifest[["path", "glasses"]]))
    with pytest.raises(UserError, match="one row for each of the run's subjects"):
        grouped(by_subject.assign(subject=by_subject["subject"] + 1000))
