"""Gives a meaning to the labels of a manifest or a score file, as `--label` declares them.

labels = LabelMeanings({"1": "bonafide"})
labels.species("1.0", "", remedy)     # None, for bona fide
labels.species("0", "Print", remedy)  # "print"
labels.species("-2", "", remedy)      # "label -2"
"""

from collections.abc import Mapping
from typing import Any

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.tabular import vocabulary
from pad_bench.tabular.vocabulary import IS_ATTACK, UNSPECIFIED, BadCell, label_keyword

OPPOSITE_LABELS = {
    "0": ("1",),
    "1": ("0", "-1"),
    "-1": ("1",),
    "true": ("false",),
    "false": ("true",),
}
"""The labels that mean the other class, if a label is the only one that is declared."""
NUMBERED_ATTACKS = tuple(str(-number) for number in range(1, 10))
"""The labels of OULU-NPU's convention, where +1 is bona fide and -1, -2 and so on are species."""

TRUTH_NAMES = {
    *("label", "labels", "class", "truth", "groundtruth", "gt", "gtlabel", "target", "actual"),
    *("y", "ytrue", "ytest", "true", "truelabel", "trueclass"),
}
"""The names, as keywords, that say that a column holds the true labels."""


class LabelMeanings:
    """The standard labels and the user's own. Make one for each file that is read.

    `declared` maps labels to standard ones, as in `{"1": "attack"}`. Equal numbers are one label.

    A single declaration implies the other class: 0 and 1 are opposites, as are -1 and 1, and true
    and false. Where 1 is bona fide, -2 and so on are attacks like -1. A file that has both 0 and a
    negative label must declare them, because one of them may mean "not labelled".

    The user's own attack labels are never pooled, because that would hide the worst species. So an
    attack that names no species gets one from its label: see `species_of_label`.
    """

    def __init__(self, declared: Mapping[Any, str] | None = None) -> None:
        self._meanings = _read_declarations(declared or {})
        """The standard label that each declared or implied label stands for."""
        self._implied = _implied_meanings(self._meanings)
        self._meanings |= self._implied
        self._implied_seen: set[str] = set()
        self.is_attack: Mapping[str, bool] = IS_ATTACK | {
            label: IS_ATTACK[meaning] for label, meaning in self._meanings.items()
        }
        """Every valid label, with whether it means an attack, for `vocabulary.parse_species`."""
        self._species_from_labels: set[str] = set()

    def species(self, label: str, attack: str, remedy: str) -> str | None:
        """Return the species of a row with these label and attack cells, or None if bona fide.

        `remedy` tells a user who has declared no label how to do so. This raises `BadCell` for an
        invalid cell, and once the file has had both an implied 0 and an implied -1.
        """
        if self._meanings:
            remedy = f"Declare every label, as in --label {label}=attack or {label}=bonafide."
        if not vocabulary.normalised_name(attack) and (named := self.species_of_label(label)):
            attack = named
            self._species_from_labels.add(named)
        species = vocabulary.parse_species(label, attack, self.is_attack, remedy)
        keyword = label_keyword(label)
        if keyword in self._implied and keyword not in self._implied_seen:
            self._implied_seen.add(keyword)
            self._refuse_mixed_conventions()
        return species

    def is_label(self, cell: str) -> bool:
        """Return whether a cell is a valid label."""
        return label_keyword(cell) in self.is_attack

    def species_of_label(self, label: str) -> str:
        """Return the species that a label names, or "" if it names only a class.

        A declared word such as `print` is a species. A number is the species `label -2` if other
        numbers mean an attack too. Standard labels such as `spoof`, truth values, and the implied
        opposite of a declared label name only a class.
        """
        keyword = label_keyword(label)
        if keyword in IS_ATTACK or not self.is_attack.get(keyword):
            return ""
        if not vocabulary.as_number(keyword):
            return "" if keyword in vocabulary.FLAGS else vocabulary.normalised_name(label)
        attack_numbers = [
            other
            for other in self._meanings
            if self.is_attack[other] and vocabulary.as_number(other)
        ]
        is_opposite = keyword in self._implied and keyword in OPPOSITE_LABELS
        return f"label {keyword}" if len(attack_numbers) > 1 and not is_opposite else ""

    def final_names(self, species: list[str]) -> list[str]:
        """Return the names to show for a file's distinct species, once all its rows are read.

        A file's only attack label names no species, and beside `label -2`, -1 is `label -1`.
        """
        if len(species) == 1 and species[0] in self._species_from_labels:
            return [UNSPECIFIED]
        if self._species_from_labels and "-1" in self._implied_seen:
            return ["label -1" if name == UNSPECIFIED else name for name in species]
        return species

    def is_morph(self, label: str) -> bool:
        """Return whether a label names morphs, itself or by a declaration such as `1=morph`."""
        return vocabulary.is_morph(self._meanings.get(label_keyword(label), label))

    def _refuse_mixed_conventions(self) -> None:
        negative = sorted(self._implied_seen.intersection(NUMBERED_ATTACKS))
        if negative and "0" in self._implied_seen:
            raise BadCell(
                f"the labels include both 0 and {negative[0]}, and one may mean 'not labelled'. "
                "Declare each with --label, or remove the rows that have no label."
            )


def may_be_label(cell: str) -> bool:
    """Return whether a cell is a standard label, or a number or truth value that may be one."""
    keyword = label_keyword(cell)
    return keyword in IS_ATTACK or keyword in OPPOSITE_LABELS or keyword in NUMBERED_ATTACKS


def may_head_labels(name: str, *, beside_scores: bool) -> bool:
    """Return whether a column with this name may be taken for the labels without `--column`.

    Cells cannot tell labels from a system's decisions, or from a column such as `glasses`. A name
    such as `is_live` counts only in a file without scores, where it can be no decision.
    """
    keyword = vocabulary.as_keyword(name)
    if not keyword or keyword.isdecimal() or keyword in TRUTH_NAMES:
        return True
    return not beside_scores and keyword.removeprefix("is") in IS_ATTACK


def _read_declarations(declared: Mapping[Any, str]) -> dict[str, str]:
    meanings: dict[str, str] = {}
    for label, meaning in declared.items():
        standard_label = vocabulary.as_keyword(meaning)
        if standard_label not in IS_ATTACK:
            raise unknown_name_error("meaning of a label", meaning, ["bonafide", "attack"])
        earlier = meanings.setdefault(label_keyword(str(label)), standard_label)
        if IS_ATTACK[earlier] != IS_ATTACK[standard_label]:
            raise UserError(
                f"--label declares {str(label)!r} as both bona fide and attack, in two spellings. "
                "Keep one."
            )
    return meanings


def _implied_meanings(declared: Mapping[str, str]) -> dict[str, str]:
    implied = {}
    if len(declared) == 1:
        ((label, meaning),) = declared.items()
        other_class = "bonafide" if IS_ATTACK[meaning] else "attack"
        implied = dict.fromkeys(OPPOSITE_LABELS.get(label, ()), other_class)

    is_attack = {label: IS_ATTACK[meaning] for label, meaning in (implied | dict(declared)).items()}
    if is_attack.get("1") is False and is_attack.get("-1") and "0" not in declared:
        implied |= {label: "attack" for label in NUMBERED_ATTACKS if label not in declared}
    return implied
