"""The adapter for OULU-NPU.

Its file names say all that the official protocol lists do, so the lists are not needed.
"""

import re
from itertools import product
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import ReleaseCopy, find_folders, videos_in


class _Attack(NamedTuple):
    species: str
    instrument: str
    """The printer or display that presents the attack."""


SUBJECT_NUMBERS: dict[Split, range] = {
    "train": range(1, 21),
    "dev": range(21, 36),
    "test": range(36, 56),
}
SPLIT_BY_SUBJECT = {
    number: split for split, numbers in SUBJECT_NUMBERS.items() for number in numbers
}
FOLDER_NAMES = {f"{split}_files" for split in SUBJECT_NUMBERS}

VIDEO_STEM = re.compile(r"(?P<phone>[1-6])_(?P<session>[1-3])_(?P<subject>\d\d)_(?P<type>[1-5])")
PHONES = ("1", "2", "3", "4", "5", "6")
SESSIONS = ("1", "2", "3")
BONA_FIDE_TYPE = "1"
ATTACKS = {
    "2": _Attack("print", "printer-1"),
    "3": _Attack("print", "printer-2"),
    "4": _Attack("replay", "display-1"),
    "5": _Attack("replay", "display-2"),
}
"""The attacks by the video's type, which is the last number in its file name."""
INSTRUMENTS_PER_SPECIES = 2


class OuluNpu:
    def recognises(self, path: Path) -> bool:
        return bool(find_folders(path, _is_split_folder))

    def load(self, path: Path) -> Dataset:
        folders = find_folders(path, _is_split_folder)
        copy = ReleaseCopy("oulu-npu", folders, path, "Train_files/ and Test_files/")
        for folder in folders.values():
            for file in videos_in(folder):
                if sample := _sample(file):
                    copy.add(sample)
                else:
                    copy.unlisted.append(file.as_posix())
        return copy.dataset(_expected_counts(), listed=_release_names())


def _sample(file: Path) -> Sample | None:
    """Return the sample that a file's name describes, or None if the release has no such file."""
    match = VIDEO_STEM.fullmatch(file.stem)
    if not match or int(match["subject"]) not in SPLIT_BY_SUBJECT:
        return None
    phone, session, subject, video_type = match.groups()
    split = SPLIT_BY_SUBJECT[int(subject)]
    species = None
    attributes = {"phone": phone, "session": session}
    if attack := ATTACKS.get(video_type):
        species = attack.species
        attributes["instrument"] = attack.instrument
        attributes["category"] = "2d"
    sample_id = f"{split.title()}_files/{file.name}"
    return Sample(sample_id, file, species, (f"oulu-npu-{subject}",), split, attributes)


def _expected_counts() -> list[Count]:
    counts = []
    for split, subjects in SUBJECT_NUMBERS.items():
        bona_fide_count = len(PHONES) * len(SESSIONS) * len(subjects)
        counts.append(Count(split, None, bona_fide_count))
        for species in ("print", "replay"):
            counts.append(Count(split, species, INSTRUMENTS_PER_SPECIES * bona_fide_count))
    return counts


def _release_names() -> list[str]:
    """Return the path of each video in the release, without its extension."""
    video_types = (BONA_FIDE_TYPE, *ATTACKS)
    return [
        f"{split.title()}_files/{phone}_{session}_{subject:02}_{video_type}"
        for subject, split in SPLIT_BY_SUBJECT.items()
        for phone, session, video_type in product(PHONES, SESSIONS, video_types)
    ]


def _is_split_folder(folder: Path) -> bool:
    if folder.name.lower() not in FOLDER_NAMES:
        return False
    return any(VIDEO_STEM.fullmatch(file.stem) for file in videos_in(folder))
