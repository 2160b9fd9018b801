"""The words that people write in manifests and score files, and how padbench normalises them.

There are four ways to normalise a cell. `folded` evens out letter case and spacing, and the other
three build on it: `normalised_name` for storing a name, `name_key` for comparing names, and
`as_keyword` for looking up a keyword such as a label.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Context
from functools import lru_cache
from typing import TypeVar

IS_ATTACK = {
    **dict.fromkeys(["bonafide", "live", "real", "genuine"], False),
    **dict.fromkeys(["attack", "spoof", "fake", "morph", "morphed"], True),
}
"""The valid labels, each with whether it means an attack."""
FLAGS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}
"""The valid cells of a yes-or-no column, each with its meaning."""
PLACEHOLDERS = {"", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null", "unknown"}
"""The cells that mean "no value", in lower case."""
MEAN_UNSEEN = "mean-unseen"
"""The name that tables give to the mean over the species outside the training category."""
RESERVED_NAMES = {"all", "mean", MEAN_UNSEEN}
"""The names of the summary rows in tables. A species or a fold must not have such a name."""

UNSPECIFIED = "unspecified"
"""The species of the attacks that name none."""
MAX_SPECIES = 200
NAME_COLUMNS = ("attack", "category", "domain")
"""The columns in which values that differ only in spaces, `-` or `_` count as the same name."""
LINKED_TO = "linked_to"
"""The attribute that marks a group of samples that share a video or a picture.

Such samples are not independent. The attribute's value is the id of the group's first sample.
"""

_SUBJECT_NOUNS = (
    "subject",
    "participant",
    "person",
    "identity",
    "individual",
    "volunteer",
    "subj",
)
_DOUBTFUL_SUBJECT_NOUNS = ("actor", "client", "user", "speaker")
_ID_SUFFIXES = ("", "_id", "id", "_code", "_no", "_nr", "_num", "_number", "_name")
DOUBTFUL_SUBJECT_COLUMNS = [
    noun + suffix for noun in _DOUBTFUL_SUBJECT_NOUNS for suffix in _ID_SUFFIXES
]
"""The columns that may name the person shown, or someone else such as a customer or annotator."""
SUBJECT_COLUMNS = [
    *(noun + suffix for noun in _SUBJECT_NOUNS for suffix in _ID_SUFFIXES),
    *DOUBTFUL_SUBJECT_COLUMNS,
]
"""The columns that can stand in for a missing `subject` column, in order of preference."""

SPREADSHEET_DIGITS = 15
"""The number of significant digits that a spreadsheet keeps. It sets further digits to 0."""
_NUMBER = re.compile(r"'?([+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d{1,2})?)")
"""A number such as `007`, `-1,5` or `1.2e+11`, perhaps after a spreadsheet's leading apostrophe."""

Meaning = TypeVar("Meaning")


class BadCell(Exception):
    """An invalid value in a row. The caller adds the file and the line number to the message."""


def synonyms(**extra: str) -> dict[str, str]:
    """Return a mapping from each alternative column name to the standard name.

    Each keyword is a standard name, and its value lists alternatives with spaces between them, as
    in `video="clip video_id"`. It replaces the built-in alternatives for that name, if any.
    """
    built_in = {
        "label": "class",
        "attack": "attack_type attack_species species",
        "category": "attack_category",
        "subject": "subject1 subject_1 subject_id subjectid identity person person_id client_id "
        "participant1 participant_1 person1 person_1 identity1 identity_1",
        "subject2": "subject_2 participant2 participant_2 person2 person_2 identity2 identity_2",
    }
    return {
        alternative: standard
        for standard, alternatives in (built_in | extra).items()
        for alternative in alternatives.split()
    }


def folded(cell: str) -> str:
    """Return the cell in lower case, with single spaces, and with accents in one Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", cell).lower().split())


@lru_cache(10_000)
def normalised_name(cell: str) -> str:
    """Return the folded name of a species, category or subject, or "" for a cell such as `n/a`."""
    text = folded(cell)
    return "" if text in PLACEHOLDERS else text


@lru_cache(1000)
def as_keyword(cell: str) -> str:
    """Return the cell as one keyword: both `Bona Fide` and `bona_fide` become `bonafide`.

    A leading `-` stays, so that the labels `-1` and `1` remain different.
    """
    return re.sub(r"(?<=\w)[\s_-]+", "", folded(cell))


@lru_cache(1000)
def label_keyword(cell: str) -> str:
    """Return a label as a keyword. Equal numbers, such as `+1`, `1.0` and `1,0`, give the same."""
    number = as_number(folded(cell).replace("\N{MINUS SIGN}", "-").removesuffix("."))
    if number == "-0":
        return "0"
    return number or as_keyword(cell)


def name_key(text: str) -> str:
    """Return a key that is equal for names that differ only in case, spaces, dashes or `_`."""
    return re.sub(r"[\s_\-\u2010-\u2015]+", "", folded(text)) or text


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """Map each name to one spelling that all names with the same `name_key` share.

    The spelling that sorts first is chosen, so the order of the names does not matter.
    """
    spelling_by_key: dict[str, str] = {}
    chosen = {}
    for spelling in sorted(names):
        chosen[spelling] = spelling_by_key.setdefault(name_key(spelling), spelling)
    return chosen


def as_number(cell: str, digits: int | None = None) -> str:
    """Return the number that a spreadsheet would read in a folded cell, or "" if it is no number.

    Equal numbers give equal text: `007`, `7.0` and `7,0` all give `7`. If `digits` is given, the
    number is rounded to that many significant digits.
    """
    match = _NUMBER.fullmatch(cell)
    if not match:
        return ""
    context = Context(prec=digits or len(cell))
    number = context.create_decimal(match[1].replace(",", "."))
    return f"{context.normalize(number):f}"


def numbers_meant(cell: str) -> set[str]:
    """Return every number that a folded cell may stand for, or may become in a spreadsheet.

    For example, `1,007` gives both `1.007` and `1007`. A cell that is no number gives none.
    """
    number = as_number(cell)
    numbers = {number}
    may_have_thousands_separators = re.fullmatch(r"\d{1,3}([,.' ]\d{3})+", cell)
    if may_have_thousands_separators:
        numbers.add(as_number(re.sub(r"\D", "", cell)))
    if number.isdecimal():  # a spreadsheet sets the last digits of a long integer to 0
        numbers.add(number[:SPREADSHEET_DIGITS].ljust(len(number), "0"))
    return numbers - {""}


def scientific_notation_digits(cell: str) -> int | None:
    """Count the significant digits of a number in a spreadsheet's scientific notation.

    For example, `1.23e+11` has 3. A cell in any other form gives None.
    """
    match = re.fullmatch(r"\d[.,](\d+)e\+\d\d", cell)
    return 1 + len(match[1]) if match else None


def parse_choice(column: str, cell: str, meanings: Mapping[str, Meaning]) -> Meaning:
    """Return the meaning of the keyword in a cell, or raise a `BadCell` that lists valid ones."""
    keyword = as_keyword(cell)
    if keyword not in meanings:
        raise _invalid_choice_error(column, cell, meanings)
    return meanings[keyword]


def _invalid_choice_error(column: str, cell: str, choices: Iterable[str]) -> BadCell:
    valid = ", ".join(choice for choice in choices if choice)
    return BadCell(f"{cell!r} is not valid as {column!r}. Write one of: {valid}.")


def parse_species(
    label: str, attack: str, is_attack: Mapping[str, bool], remedy: str
) -> str | None:
    """Return the species of a row with these label and attack cells, or None if it is bona fide.

    `is_attack` has the valid labels, as `label_keyword` spells them. `remedy` is the advice in the
    error for an undeclared label such as `1` or `true`, whose meaning cannot be guessed.
    """
    keyword = label_keyword(label)
    if keyword not in is_attack:
        if re.fullmatch(r"[+-]?[\d.,]+|true|false", keyword):
            raise BadCell(
                f"the label {label!r} means bona fide in some labs and attack in others. {remedy}"
            )
        raise _invalid_choice_error("label", label, is_attack)
    if not is_attack[keyword]:
        return None

    attack_name = normalised_name(attack)
    attack_cell_says_bona_fide = IS_ATTACK.get(as_keyword(attack_name)) is False
    if attack_cell_says_bona_fide:
        raise contradiction_error(label, attack_name)
    if attack_name in RESERVED_NAMES:
        raise BadCell(f"tables use {attack_name!r} for summaries. Give the attack another name.")
    return attack_name or UNSPECIFIED


def contradiction_error(label: str, attack: str) -> BadCell:
    """Return the error for a row whose label and attack cells disagree about its class."""
    return BadCell(f"it is labelled {label!r} but has the attack {attack!r}. Correct one.")


def is_morph(label: str) -> bool:
    """Return whether a label or a category names morphs, as `morph` and `Morphed` do."""
    return as_keyword(label).startswith("morph")
