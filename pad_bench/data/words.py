"""The words that people put in manifests and score files, and what they mean."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

IS_ATTACK = {
    **dict.fromkeys(["bonafide", "live", "real", "genuine"], False),
    **dict.fromkeys(["attack", "spoof", "fake", "morph", "morphed"], True),
}
FLAGS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}
PLACEHOLDERS = {"", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null", "unknown"}
MEAN_UNSEEN = "mean-unseen"
RESERVED = {"all", "mean", MEAN_UNSEEN}
"""Tables use these words for summaries, in the place of a species or a fold."""

Meaning = TypeVar("Meaning")


class BadCell(Exception):
    """A fault in a row, which the caller places by file and line."""


def synonyms(**more: str) -> dict[str, str]:
    """Other names for columns, each with the column that it means."""
    columns = {
        "label": "class",
        "attack": "attack_type attack_species species",
        "category": "attack_category",
        "subject": "subject1 subject_1 subject_id subjectid identity person person_id client_id",
        "subject2": "subject_2",
    }
    return {other: name for name, others in (columns | more).items() for other in others.split()}


def folded(cell: str) -> str:
    """Letter case, spacing and the way an accent is stored do not make two values of one."""
    return " ".join(unicodedata.normalize("NFKC", cell).lower().split())


def name(cell: str) -> str:
    """A species, category or subject; empty where the cell stands for none."""
    return "" if folded(cell) in PLACEHOLDERS else folded(cell)


def word(cell: str) -> str:
    """`Bona Fide` and `bona_fide` as `bonafide`."""
    return re.sub(r"(?<=\w)[\s_-]+", "", folded(cell))


def choose(column: str, cell: str, meanings: Mapping[str, Meaning]) -> Meaning:
    if word(cell) not in meanings:
        valid = ", ".join(filter(None, meanings))
        raise BadCell(f"{cell!r} is not valid as {column!r}. Write one of: {valid}.")
    return meanings[word(cell)]


def species(label: str, attack: str, is_attack: Mapping[str, bool], remedy: str) -> str | None:
    """What a row's label and attack cells say together: a species, or None for bona fide."""
    if word(label) not in is_attack and re.fullmatch(r"[+-]?[\d.,]+|true|false", label.lower()):
        raise BadCell(
            f"the label {label!r} means bona fide in some labs and attack in others. {remedy}"
        )
    labelled, named = choose("label", label, is_attack), name(attack)
    if labelled and not IS_ATTACK.get(word(named), True):
        raise contradiction(label, named)
    if labelled and named in RESERVED:
        raise BadCell(f"tables use {named!r} for summaries. Give the attack another name.")
    return (named or "unspecified") if labelled else None


def contradiction(label: str, attack: str) -> BadCell:
    return BadCell(f"it is labelled {label!r} but has the attack {attack!r}. Correct one.")


def is_morph(label: str) -> bool:
    return word(label).startswith("morph")
