"""Tests that the user's own attack labels are never pooled into one species."""

import pytest

from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.scores.reading import read_scores
from pad_bench.tabular.labels import LabelMeanings
from pad_bench.tabular.vocabulary import BadCell

NUMBERS = {"1": "bonafide", "-1": "attack", "-2": "attack"}
WORDS = {"print": "attack", "replay": "attack"}


@pytest.mark.parametrize(
    ("declared", "species_by_label"),
    [
        ({"1": "bonafide"}, {"+1": None, "-1": "unspecified", "-2.0": "label -2"}),
        (NUMBERS, {"1": None, "-1": "label -1", "-2": "label -2"}),
        ({"1": "bonafide", "0": "attack", "2": "attack"}, {"0": "label 0", "2": "label 2"}),
        (WORDS, {"live": None, "Print": "print", "replay": "replay", "spoof": "unspecified"}),
        ({"1": "bonafide"}, {"0": "unspecified"}),
        ({"1": "attack"}, {"0": None, "1": "unspecified"}),
        ({"true": "attack"}, {"True": "unspecified"}),
    ],
)
def test_an_attack_without_a_species_gets_one_from_its_label(declared, species_by_label):
    meanings = LabelMeanings(declared)
    found = {label: meanings.species(label, "", "") for label in species_by_label}
    assert found == species_by_label


def test_the_attack_column_overrides_the_label():
    assert LabelMeanings(WORDS).species("print", "Poster", "") == "poster"


@pytest.mark.parametrize(
    ("declared", "labels", "species"),
    [
        (NUMBERS, ["1", "-1", "-2"], ["label -1", "label -2"]),
        (WORDS, ["live", "print", "replay"], ["print", "replay"]),
        ({"1": "live"}, ["1", "-1", "-2"], ["label -1", "label -2"]),
        (NUMBERS, ["1", "-1"], ["unspecified"]),
        ({"impostor": "attack"}, ["live", "impostor"], ["unspecified"]),
    ],
)
def test_a_score_file_keeps_declared_attack_labels_apart(tmp_path, declared, labels, species):
    file = tmp_path / "scores.csv"
    file.write_text("label,score\n" + "".join(f"{label},0.5\n" for label in labels))
    rows = read_scores(str(file), ScoreFileOptions("attack", labels=declared)).rows
    assert sorted(rows["species"].dropna()) == species


def test_the_advice_for_an_undeclared_label_quotes_that_label():
    with pytest.raises(BadCell, match="--label 2=attack"):
        LabelMeanings({"0": "bonafide"}).species("2", "", "")
