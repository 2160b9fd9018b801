"""What manifests and score files share: `--label`, `--column`, and files without a header."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import save
from pad_bench.api import UserError
from pad_bench.tabular import blocks
from pad_bench.tabular.columns import chosen_columns, open_table
from pad_bench.tabular.csv_reader import CsvText, NoHeader, find_header, read_rows
from pad_bench.tabular.dataframes import as_csv_text
from pad_bench.tabular.labels import LabelMeanings, may_be_label
from pad_bench.tabular.vocabulary import BadCell

ONES = ["1", "+1", "1.0", "1.", "1,0", "01", "1.000000000000000000e+00", "1.00E+00"]
ROWS = [{"path": "a.png", "label": "1"}, {"path": "b.png", "label": "0"}]


def classes(declared, *labels):
    meanings = LabelMeanings(declared)
    return ["attack" if meanings.species(label, "", "") else "bonafide" for label in labels]


def read(text, **columns):
    file = as_csv_text(text, "frame") if isinstance(text, pd.DataFrame) else Path(save(text))
    chosen = chosen_columns(columns, ("path", "label", "subject"))
    table = open_table(
        file,
        ("path", "label"),
        {"file": "path"},
        chosen,
        lambda row: may_be_label(row["label"]) or row["path"].endswith(".png"),
    )
    return [{name: cells[at] for name, at in table.columns.items()} for _, cells in table.rows()]


@pytest.mark.parametrize("declared", ONES)
def test_equal_numbers_are_one_label(declared):
    assert set(classes({declared: "live"}, *ONES)) == {"bonafide"}
    assert set(classes({declared: "live"}, "0", "-0.0", "0.000e+00")) == {"attack"}


@pytest.mark.parametrize(
    ("declared", "bona_fide", "attacks"),
    [
        ({0: "attack"}, "1", ["0"]),
        ({True: "attack"}, "FALSE", ["true"]),
        ({1: "attack"}, "-1", ["+1"]),
        ({-1: "attack"}, "+1", ["\N{MINUS SIGN}1", "-2"]),
        ({"+1": "bonafide"}, "1", ["-1", "-2"]),
    ],
)
def test_one_declaration_implies_the_other_class(declared, bona_fide, attacks):
    assert classes(declared, bona_fide, *attacks) == ["bonafide"] + ["attack"] * len(attacks)


@pytest.mark.parametrize(
    ("declared", "labels", "message"),
    [
        ({1: "live"}, ["1", "0", "-1"], "both 0 and -1"),
        ({1: "attack"}, ["-1", "0"], "both 0 and -1"),
        ({1: "live", 0: "attack"}, ["-1"], "in some labs"),
        ({1: "attack"}, ["-2"], "in some labs"),
        ({1: "live"}, ["2.0e+00"], "in some labs"),
    ],
)
def test_a_doubtful_label_is_not_guessed(declared, labels, message):
    with pytest.raises(BadCell, match=message):
        classes(declared, *labels)


def test_two_spellings_of_a_label_must_agree():
    with pytest.raises(UserError, match="both bona fide and attack"):
        LabelMeanings({"1": "live", "1.0": "attack"})


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("file label\na.png 1\nb.png 0\n", {}),
        ('Path and label of each\n  path   label\n\na.png \t 1 \n# a note\n"b.png" 0\n', {}),
        ("# path label\na.png 1\nb.png 0\n", {}),
        ("Path label\npath,label\na.png,1\nb.png,0\n", {}),
        ("Image,Is Live\na.png,1\nb.png,0\n", {"path": "image", "label": "Is Live"}),
        ("path,y\na.png,1\nb.png,0\n", {"label": 2}),
        ("x,y\na.png,1\nb.png,0\n", {"path": 1, "label": 2}),
        ("My list\n1;a.png\n\n;\n0;b.png\n", {"path": "2", "label": "1"}),
        ('"a.png",1\n"b.png",0\n', {"path": 1, "label": 2}),
        (pd.DataFrame([["a.png", 1], ["b.png", 0]]), {"path": 1, "label": 2}),
    ],
)
def test_columns_are_found_by_name_or_number(text, columns):
    assert read(text, **columns) == ROWS


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("path subject label\na.png 7 1\nb.png 0\nc.png 7 1", {}, "line 3: 2 cells under 3"),
        ("a.png\nb.png 0\nc.png 1", {"path": 1, "label": 2}, "line 1: 1 columns, where others"),
        ("a.png 1", {"path": 1, "label": 3}, "fewer than 3 columns"),
        ("a.png 1", {"path": 0, "label": 1}, "from 1"),
        ("a.png 1", {"path": 1, "label": 2, "subject": "who"}, "has no header"),
        ("a.png 1", {"pth": 1}, "Did you mean 'path'"),
    ],
)
def test_a_wrong_column_is_named(text, columns, message):
    with pytest.raises(UserError, match=message):
        read(text, **columns)


def test_a_file_without_a_header_needs_numbers():
    with pytest.raises(NoHeader):
        read("a.png 1\nb.png 0\n")


@given(
    names=st.lists(st.from_regex(r"[a-z0-9_/]{1,8}\.png", fullmatch=True), min_size=1),
    label=st.sampled_from(["1", "-1", "live", "1.0"]),
    separator=st.sampled_from([",", ";", "\t", "|", " ", "   ", ", "]),
)
def test_every_row_is_read_whatever_the_separator(names, label, separator):
    text = "".join(f"{name}{separator}{label}\n" for name in names)
    expected = [{"path": name, "label": label} for name in names]
    assert read(text, path=1, label=2) == expected
    assert read(f"path{separator}label\n{text}") == expected


ODD_CELLS = [
    "a",
    "b",
    "",
    " c ",
    "#d",
    "\t",
    '"q"',
    '"x,y"',
    '"open',
    "\r",
    "\n",
    ",",
    "\xa0",
    "\0",
]


@given(
    rows=st.lists(st.lists(st.sampled_from(["a", "b"] * 30 + ODD_CELLS), min_size=3, max_size=3)),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    last=st.sampled_from(["", "\n", "\n\n", "\n,,\n", "\n# a note,,"]),
    block=st.integers(1, 40),
)
@settings(max_examples=500)
def test_blocks_hold_the_rows_that_the_csv_module_finds(monkeypatch, rows, line_end, last, block):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", block)
    file = CsvText(line_end.join(["x,y,z", *map(",".join, rows)]) + last, "text", "text")
    header = find_header(file, ["x", "y"], {})

    def outcome(read):
        try:
            return list(read)
        except UserError as error:
            return str(error)

    from_blocks = (
        (line, cells)
        for each in blocks.read_blocks(file, header)
        for line, *cells in zip(each.lines, *each.columns, strict=True)
    )
    assert outcome(from_blocks) == outcome(read_rows(file, header))
