"""What the name of a folder says about the captures in it. All names here are in lower case."""

import re
from typing import NamedTuple

from pad_bench.datasets.media_files import ALL_VIDEO_SUFFIXES
from pad_bench.tabular.vocabulary import IS_ATTACK


def _any_of(words: str) -> re.Pattern[str]:
    """Return a pattern for one of these words, which may be in the plural or end in a number."""
    return re.compile(rf"(?:{'|'.join(words.split())})s?\d*")


_LABEL_WORD = _any_of(" ".join([*(word for word in IS_ATTACK if "morph" not in word), "bona fide"]))
_ATTACK_WORD = _any_of(
    "print printed paper photo poster cut cutout warped wrapped flat replay screen display monitor "
    r"video mask silicone latex resin mannequin makeup glasses wig partial 2d 3d \w*morph\w* "
    r"deepfake \w*swap opencv amsl stylegan mipgan cyclegan stargan progan biggan attgan dcgan"
)
_STORAGE_WORD = _any_of(
    "all mean data dataset file sample image img picture pic still frame clip face raw crop "
    "cropped aligned original extracted colou?r rgb depth map ir jpe?g png mp4"
)
_CONDITION_WORD = _any_of(
    "photo video selfie i?phone android mobile tablet ipad laptop webcam cam camera device indoor "
    "outdoor light dark dim bright session day batch part old new"
)
_NUMBERED_PERSON = re.compile(
    r"(subject|subj|sub|person|participant|client|user|id|[sp])?[ _-]?\d+"
)
_NUMBERED_CLIP = re.compile(r"(clip|vid|video|mov|seq|sequence|take|rec|recording)[ _-]?\d[\d_-]*")


class NameParts(NamedTuple):
    """A name such as `spoof_print_007`, divided into `print` and `007`. Labels are dropped."""

    attack: str
    rest: str


def words_of(name: str) -> list[str]:
    return [word for word in re.split(r"[\W_]+", name) if word]


def name_parts(name: str) -> NameParts:
    """Divide a name into the words that name an attack, and the others."""
    words = [word for word in words_of(name) if not _LABEL_WORD.fullmatch(word)]
    attack_words = [word for word in words if _ATTACK_WORD.fullmatch(word)]
    other_words = [word for word in words if word not in attack_words]
    return NameParts("-".join(attack_words), "-".join(other_words))


def numbered_attack(name: str) -> NameParts | None:
    """Divide a name such as `print2` or `mask_007` into its attack and its number, if it is one."""
    start = name.rstrip("0123456789")
    parts = name_parts(start)
    if start == name or not parts.attack or parts.rest or is_numbered_clip(name):
        return None
    return NameParts(parts.attack, name.removeprefix(start))


def is_format_word(word: str) -> bool:
    return bool(_STORAGE_WORD.fullmatch(word))


def is_storage(name: str) -> bool:
    """Return whether a name says only how files are kept, as `images` and `cropped_faces` do."""
    return all(
        is_format_word(word) or _LABEL_WORD.fullmatch(word) for word in words_of(name)
    ) and not is_numbered_clip(name)


def is_condition(name: str) -> bool:
    """Return whether a name describes a device or an occasion, as `webcam` and `day_2` do."""
    first_word = "".join(words_of(name)[:1])
    return bool(_CONDITION_WORD.fullmatch(first_word)) and not is_numbered_clip(name)


def is_numbered_person(name: str) -> bool:
    """Return whether a name is like `007`, `s07` or `subject_7`."""
    return bool(_NUMBERED_PERSON.fullmatch(name))


def is_numbered_clip(name: str) -> bool:
    """Return whether a name is like `clip7` or `video_007`, or is a video's own file name."""
    return bool(_NUMBERED_CLIP.fullmatch(name)) or name.endswith(tuple(ALL_VIDEO_SUFFIXES))


def as_cell(name: str) -> str:
    """Return a name without the leading signs that would make a spreadsheet run it as a formula."""
    return name.lstrip("=+-@' ")
