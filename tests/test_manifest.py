import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pad_bench.api import Box, UserError
from pad_bench.datasets import manifest
from pad_bench.datasets.manifest import read_manifest

CLEAN = """path,label,attack,category,subject,split,device
a.png,bonafide,,,007,train,Phone 1
b.png,attack,print,2d,8,test,Phone 2
"""
BOX = "path;label;face_x;face_y;face_width;face_height\na.png;live;"


def read(text, encoding="utf-8"):
    for name in ("a.png", "b.png"):
        Path(name).touch()
    Path("manifest.csv").write_bytes(text.encode(encoding))
    return read_manifest(Path()).samples


def test_each_column_means_what_it_says():
    live, attack = read(CLEAN)
    assert (live.path, live.species, live.subjects) == (Path("a.png").absolute(), None, ("007",))
    assert (live.split, live.face, live.attributes) == ("train", "detect", {"device": "Phone 1"})
    assert (attack.species, attack.attribute("category"), attack.split) == ("print", "2d", "test")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,,,,,\n"),
        "\ufeff" + CLEAN,
        "Our data, March\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("path,label", "File Name,LABEL").replace("subject", "Subject ID"),
        CLEAN.replace("bonafide,,", "Bona Fide,none,-").replace("attack,print", "SPOOF,Print"),
        CLEAN.replace("bonafide,,", "live,live,live").replace("train", "Training"),
        CLEAN.replace("a.png", ".\\a.png"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(text):
    assert read(text) == read(CLEAN)


def test_face_boxes_and_ready_crops():
    assert read(BOX + "1,5;2;30.25;40")[0].face == Box(1.5, 2, 30.25, 40)
    assert read(BOX + ";;;")[0].face == "detect"
    assert read("path,label,cropped\na.png,live,TRUE")[0].face == "whole"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("b.png", "c.png"), r"line 3: .*c\.png does not exist"),
        (CLEAN.replace("b.png", "./a.png"), "line 3: a.png is also on line 2"),
        (CLEAN.replace("b.png", ""), "line 3: the path is empty"),
        ("\n" + CLEAN.replace("bonafide", "good"), "line 3: 'good' is not valid"),
        (CLEAN.replace("bonafide", "1"), "line 2: the label '1' means bona fide in some labs"),
        (CLEAN.replace("bonafide,", "bonafide,print"), "line 2: .* has the attack 'print'"),
        (CLEAN.replace("test", "tset"), "line 3: 'tset' is not valid as 'split'"),
        (CLEAN.replace("test", ""), "line 3: .* only one has a split"),
        (CLEAN.replace("Phone 1", "Phone,1"), "line 2: 8 cells under 7 columns"),
        (CLEAN.replace("Phone 1", '"Phone 1'), "line 2: a quote is never closed"),
        (CLEAN.replace("label", "kind"), "no 'label' column"),
        (CLEAN.replace("device", "Label"), "two columns mean 'label'"),
        (CLEAN.splitlines()[0], "has no rows"),
        ("", "no 'path' or 'label' column"),
        (BOX + "1;2;30;", "not four numbers"),
        (BOX + "0.1;0.2;0.5;0.5", "Give it in pixels"),
        (BOX + "1,200;2;30;40", "thousands or decimals"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(UserError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_refused_by_name(encoding):
    with pytest.raises(UserError, match="not UTF-8"):
        read(CLEAN.replace("Phone", "Téléphone"), encoding)


def test_the_row_limit(monkeypatch):
    monkeypatch.setattr(manifest, "MAX_ROWS", 1)
    with pytest.raises(UserError, match="may have 1 rows"):
        read(CLEAN)


@given(st.text("ab0 ,;\t\"'#=é", min_size=1).map(str.strip).filter(bool), st.sampled_from(",;\t"))
def test_any_attribute_survives_any_separator(value, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [["note", "path", "label"], [value, "a.png", "live"]]
    )
    assert read(text.getvalue())[0].attributes == {"note": value}


def test_a_broken_link_is_missed_in_a_large_folder_too():
    for number in range(50):
        Path(f"{number}.jpg").touch()
    Path("50.jpg").symlink_to("gone.jpg")
    Path("a.csv").write_text("path,label\n" + "".join(f"{n}.jpg,live\n" for n in range(51)))
    with pytest.raises(UserError, match=r"line 52.*link to something that is not there"):
        read_manifest(Path("a.csv"))
