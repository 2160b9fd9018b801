"""Manifests with labels and columns of their own, and paths from other systems."""

import shutil
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pad_bench
from helpers import datasets_in, json_rows, padbench, refusal
from pad_bench.api import UserError
from pad_bench.datasets import read_manifest

ONE_IS_LIVE = {"labels": {1: "bonafide"}}
FLAGS = ["--label", "1=bonafide", "--column", "path=1", "--column", "label=2"]
FLAGS += ["--column", "subject=3", "--column", "cropped=4"]


def read(text, *files, **options):
    for name in files or ("a.png", "b.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("list.txt").write_text(text, encoding="utf-8")
    return read_manifest(Path("list.txt"), **options)


@pytest.fixture
def listing(data):
    """The data as a list with no header, in which 1 is bona fide."""
    rows = pd.read_csv(data / "manifest.csv", dtype=str)
    (data / "manifest.csv").unlink()
    rows["label"] = (rows["label"] == "bonafide").astype(int)
    columns = ["path", "label", "subject", "cropped"]
    rows[columns].to_csv(data / "list.txt", sep=" ", header=False, index=False)
    return data / "list.txt"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("path,label\na.png,1.0\nb.png,0", ONE_IS_LIVE),
        ("path,label\na.png,0\nb.png,1", {"labels": {"1": "attack"}}),
        ("a.png 1\nb.png 0", ONE_IS_LIVE),
        ("Our list\n\n+1;a.png\n-1;b.png", ONE_IS_LIVE),
        ("a.png,live\nb.png,spoof", {}),
        ("a.png,live,\nb.png,spoof,", {}),
        ("image,live\na.png,1\nb.png,0", ONE_IS_LIVE),
        ("image,truth,\na.png,1\nb.png,0", ONE_IS_LIVE),
        ("image,is_live\na.png,True\nb.png,False", {"labels": {True: "bonafide"}}),
        (
            "Img,Truth\na.png,ok\nb.png,fake",
            {"labels": {"OK": "live"}, "columns": {"path": "img", "label": "Truth"}},
        ),
        ("9 a.png 1\n9 b.png 0", ONE_IS_LIVE | {"columns": {"path": 2, "label": 3}}),
    ],
)
def test_a_list_reads_like_the_clean_manifest(text, options):
    assert read(text, **options).samples == read("path,label\na.png,live\nb.png,attack").samples


@given(st.sampled_from(",;\t "), st.permutations(["path", "label", "subject"]), st.booleans())
def test_numbered_columns_may_be_in_any_order(separator, order, has_header):
    rows = [
        {"path": "a.png", "label": "0", "subject": "1"},
        {"path": "b.png", "label": "1", "subject": "0"},
    ]
    lines = [separator.join(row[role] for role in order) for row in rows]
    if has_header:
        lines.insert(0, separator.join("xyz"))
    columns = {role: number for number, role in enumerate(order, start=1)}
    samples = read("\n".join(lines), columns=columns, **ONE_IS_LIVE).samples
    assert [(s.id, s.is_attack, s.subjects) for s in samples] == [
        ("a.png", True, ("1",)),
        ("b.png", False, ("0",)),
    ]


@pytest.mark.parametrize(
    ("labels", "species"),
    [
        ({1: "bonafide"}, {"1": None, "-1": "label -1", "-2": "label -2"}),
        ({1: "bonafide", -1: "attack", -2: "attack"}, {"-1": "label -1", "-2": "label -2"}),
        ({1: "bonafide"}, {"1": None, "-1": "unspecified"}),
        ({"print": "attack", "replay": "attack"}, {"print": "print", "replay": "replay"}),
        ({"print": "attack", "replay": "attack"}, {"live": None, "print": "print"}),
        ({"print": "attack"}, {"print": "print", "spoof": "unspecified"}),
        ({"bad": "attack"}, {"live": None, "bad": "unspecified"}),
        ({}, {"fake": "unspecified", "spoof": "unspecified"}),
    ],
)
def test_own_attack_labels_are_species_in_a_manifest_and_as_folders(labels, species):
    paths = [f"d/{label}/a.png" for label in species]
    rows = [f"{path},{label}" for path, label in zip(paths, species, strict=True)]
    samples = read("\n".join(["path,label", *rows]), *paths, labels=labels).samples
    assert [sample.species for sample in samples] == list(species.values())
    pad_bench.write_manifest("d", labels=labels)
    assert {s.path.parent.name: s.species for s in read_manifest(Path("d")).samples} == species


@pytest.mark.parametrize("name", ["glasses", "prediction"])
@pytest.mark.parametrize("rows", ["a.png,1\nb.png,0", "a.png,live\nb.png,spoof"])
def test_a_column_that_names_something_else_is_the_label_only_on_request(name, rows):
    text = f"image,{name}\n{rows}"
    with pytest.raises(UserError, match=f"If '{name}' says .* --column path=1 --column label=2"):
        read(text, **ONE_IS_LIVE)
    samples = read(text, columns={"path": 1, "label": 2}, **ONE_IS_LIVE).samples
    assert [sample.is_attack for sample in samples] == [False, True]


def test_the_label_column_may_also_name_the_species():
    options = {"labels": {0: "bonafide", 2: "morph"}, "columns": {"attack": "label"}}
    live, attack = read("path,label\na.png,0\nb.png,2", **options).samples
    assert (live.species, attack.species, attack.attribute("category")) == (None, "2", "morph")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.png 1\nb.png 0", "line 1: the label '1' means bona fide in some labs"),
        ("a.png 1 0\nb.png 0 1", "--column path=1 --column label=2"),
        ("image wears glasses\na.png 1\nb.png 0", "If 'wears glasses' says"),
        ("image,glasses,\na.png,1\nb.png,0", "If 'glasses' says"),
        ("a.png lve\nb.png spoof", "line 1: 'lve' is not valid"),
        ("path,label\nC:\\data\\a.png,live", r"C:\\data\\a.png does not exist. .* Windows drive"),
        ("path,label\n\\\\nas\\data\\a.png,live", "network share"),
        ("path,label\na.PNG,live", "is a.png, in another letter case than a.PNG"),
        ("path,label\nLive/c.png,live", "is live, in another letter case than Live"),
        ("path,label\na.jpg,live", "holds a.png, with another extension"),
        ("path,label\na,live", "holds a.png, with another extension"),
        ("path,label\na.png/x.png,live", "relative to the manifest's folder"),
    ],
)
def test_a_fault_is_named_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        read(text, "a.png", "b.png", "live/c.png")


@pytest.mark.parametrize("written", ["NFC", "NFD"])
@pytest.mark.parametrize("folder_form", ["NFC", "NFD"])
@pytest.mark.parametrize("file_form", ["NFC", "NFD"])
def test_a_name_is_found_in_either_unicode_form(written, folder_form, file_form):
    folder, name = (
        unicodedata.normalize(folder_form, "Zoë"),
        unicodedata.normalize(file_form, "é.png"),
    )
    text = unicodedata.normalize(written, "path,label\nZoë/é.png,live")
    (sample,) = read(text, f"{folder}/{name}").samples
    assert sample.id == "Zo\u00eb/\u00e9.png"
    assert sample.path.samefile(f"{folder}/{name}")


def test_a_row_may_name_frames_but_not_a_folder_of_separate_captures():
    files = ["clip/f1.png", "clip/f2.png", "clip/depth/f1.png", "videos/a.mp4"]
    files += ["people/ann.png", "people/bob.png", "roll/IMG_0001.jpg", "roll/IMG_0002.jpg"]
    assert "clip/depth/f1.png" in read("path,label\nclip,live", *files).notes[0]
    assert not read("path,label\nclip,live\nclip/depth,live").notes
    for folder in ("people", "roll"):
        with pytest.raises(UserError, match=r"line 2: .* named like separate photos"):
            read(f"path,label\n{folder},live")
    with pytest.raises(UserError, match=r"videos holds a\.mp4 instead"):
        read("path,label\nvideos,live")
    assert len(read("path,label,video\npeople,live,v1").samples) == 1


def test_every_command_that_reads_a_manifest_takes_its_labels_and_columns(listing):
    counts = json_rows("data", "check", listing, *FLAGS)
    assert [row["found"] for row in counts if row["check"] == "count"] == [20, 60]
    assert json_rows("data", "prepare", listing, "--dry-run", *FLAGS)[0]["samples"] == 80
    assert json_rows("data", "audit", listing, *FLAGS)
    for row in json_rows("samples", "--protocol", "holdout", "--data", listing, *FLAGS):
        assert (row["label"] == "bonafide") == row["id"].startswith("live")
    padbench("plugin", "check", "toy-frozen", "--data", listing, *FLAGS)
    assert "that --data names" in refusal("samples", "--protocol", "holdout", *FLAGS)


@pytest.mark.slow
def test_a_stored_run_reads_its_data_as_it_did_even_after_a_move(listing):
    padbench("run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", listing, *FLAGS)
    assert len(pad_bench.explain("results")) == 1
    shutil.move(listing.parent, "moved")
    assert len(pad_bench.control("results", data="moved/list.txt", through=16))
    for file in Path("models").glob("*.json"):
        file.unlink()
    assert "no 'path' or 'label' column" in refusal(
        "explain", "results", "--data", "moved/list.txt"
    )
    padbench("explain", "results", "--data", "moved/list.txt", *FLAGS)


def test_a_registered_manifest_keeps_its_own_labels(listing):
    padbench("data", "add", "mine", listing, *FLAGS)
    (dataset,) = datasets_in("mine")
    assert sum(sample.is_attack for sample in dataset.samples) == 60
    assert "`padbench data add` again" in refusal("data", "check", "mine", "--label", "1=attack")

    rows = pad_bench.list_samples("holdout", data="mine")
    scores = rows[["id"]].assign(p=(rows["label"] == "attack").astype(int))
    entered = pad_bench.enter(
        "system",
        scores,
        protocol="holdout",
        data="mine",
        columns={"score": "p"},
        higher_means="attack",
    )
    assert entered.query("metric == 'auc'")["value"].iloc[0] == 1


def test_a_suite_declares_labels_and_columns(listing):
    Path("suite.toml").write_text(
        "detectors = 'toy-frozen'\nprotocols = 'holdout'\ndata = 'data/list.txt'\n"
        "labels = {1 = 'bonafide'}\ncolumns = {path = 1, label = 2, subject = 3}\n"
    )
    assert json_rows("run", "--suite", "suite.toml", "--dry-run")[0]["dataset"] == "list"
