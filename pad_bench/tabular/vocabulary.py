"""The words that people put in manifests and score files, and what they mean."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Context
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

MAX_SPECIES = 200
NAME_COLUMNS = ("attack", "category", "domain")
"""In these columns, values that differ only in spaces, `-` or `_` are one name."""
LINKED_TO = "linked_to"
"""The attribute that names the first of a group of samples that are not independent."""
_ENDINGS = ("", "_id", "id", "_code", "_no", "_nr", "_num", "_number", "_name")
DOUBTFUL_SUBJECT_COLUMNS = [
    noun + ending for noun in ("actor", "client", "user", "speaker") for ending in _ENDINGS
]
"""These may name someone other than the person shown, such as a customer or an annotator."""
SUBJECT_COLUMNS = [
    noun + ending
    for noun in ("subject", "participant", "person", "identity", "individual", "volunteer", "subj")
    for ending in _ENDINGS
] + DOUBTFUL_SUBJECT_COLUMNS
"""Without a subject column, the first of these that a file has is taken for it."""
SPREADSHEET_DIGITS = 15

_NUMBER = re.compile(r"'?([+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d{1,2})?)")

Meaning = TypeVar("Meaning")


class BadCell(Exception):
    """A fault in a row, which the caller places by file and line."""


def synonyms(**more: str) -> dict[str, str]:
    """Other names for columns, each with the column that it means."""
    columns = {
        "label": "class",
        "attack": "attack_type attack_species species",
        "category": "attack_category",
        "subject": "subject1 subject_1 subject_id subjectid identity person person_id client_id "
        "participant1 participant_1 person1 person_1 identity1 identity_1",
        "subject2": "subject_2 participant2 participant_2 person2 person_2 identity2 identity_2",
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


def name_key(text: str) -> str:
    """Equal for names that differ only in letter case, spaces, `-` or `_`."""
    return re.sub(r"[\s_\-\u2010-\u2015]+", "", folded(text)) or text


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the spelling that it shares with its variants, whatever their order."""
    chosen: dict[str, str] = {}
    return {name: chosen.setdefault(name_key(name), name) for name in sorted(names)}


def as_number(cell: str, digits: int | None = None) -> str:
    """The number that a spreadsheet takes a folded cell for, in one spelling. Empty for text."""
    if not (match := _NUMBER.fullmatch(cell)):
        return ""
    context = Context(prec=digits or len(cell))
    return f"{context.normalize(context.create_decimal(match[1].replace(',', '.'))):f}"


def numbers_meant(cell: str) -> set[str]:
    """Each number that a folded cell may stand for, or become, in a spreadsheet."""
    numbers = {as_number(cell)}
    if re.fullmatch(r"\d{1,3}([,.' ]\d{3})+", cell):  # with thousands marked
        numbers.add(as_number(re.sub(r"\D", "", cell)))
    if (digits := as_number(cell)).isdecimal():  # further digits are set to 0
        numbers.add(digits[:SPREADSHEET_DIGITS].ljust(len(digits), "0"))
    return numbers - {""}


def shown_digits(cell: str) -> int | None:
    """How many digits a number keeps that a spreadsheet has written as `1.23e+11`."""
    match = re.fullmatch(r"\d[.,](\d+)e\+\d\d", cell)
    return 1 + len(match[1]) if match else None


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
