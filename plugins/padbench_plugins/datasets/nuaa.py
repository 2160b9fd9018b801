"""The adapter for NUAA.

The split comes from the session in each file name, because the lists in some copies of the dataset
have been edited.
"""

import re
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import IMAGE_SUFFIXES, ReleaseCopy, files_in, find_folders


class _ClassFolder(NamedTuple):
    official_name: str
    species: str | None


FOLDERS = {
    "clientraw": _ClassFolder("ClientRaw", None),
    "imposterraw": _ClassFolder("ImposterRaw", "print"),
}
IMAGE_STEM = re.compile(r"(?P<subject>\d{4})_\d+_\d+_(?P<session>0[1-3])_\d+")
TEST_SESSION = "03"
LAST_EARLY_SUBJECT = 9
"""The subjects with a higher number took part in the last session only."""
EXPECTED = [
    Count("train", None, 1743),
    Count("train", "print", 1748),
    Count("test", None, 3362),
    Count("test", "print", 5761),
]


class Nuaa:
    def recognises(self, path: Path) -> bool:
        return bool(find_folders(path, _is_class_folder))

    def load(self, path: Path) -> Dataset:
        folders = find_folders(path, _is_class_folder)
        copy = ReleaseCopy("nuaa", folders, path, "ClientRaw/ and ImposterRaw/")
        for name, folder in folders.items():
            official_name, species = FOLDERS[name]
            for file in files_in(folder, IMAGE_SUFFIXES):
                match = IMAGE_STEM.fullmatch(file.stem)
                if not match:
                    copy.unlisted.append(file.as_posix())
                    continue
                subject, session = match.groups()
                split: Split = "test" if session == TEST_SESSION else "train"
                attributes = {"session": session, "cohort": _cohort(int(subject), session)}
                if species:
                    attributes["category"] = "2d"
                sample_id = f"{official_name}/{subject}/{file.name}"
                copy.add(Sample(sample_id, file, species, (f"nuaa-{subject}",), split, attributes))
        return copy.dataset(EXPECTED)


def _cohort(subject: int, session: str) -> str:
    """Name a group of captures. `early` and `late` share neither a person nor a session."""
    if subject > LAST_EARLY_SUBJECT:
        return "late"
    return "returning" if session == TEST_SESSION else "early"


def _is_class_folder(folder: Path) -> bool:
    return folder.name.lower() in FOLDERS and any(files_in(folder, IMAGE_SUFFIXES))
