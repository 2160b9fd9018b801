"""NUAA. The split comes from the names, as the lists of some copies have been edited."""

import re
from pathlib import Path

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import IMAGE_SUFFIXES, ReleaseCopy, files_in, find_folders

FOLDERS = {"clientraw": ("ClientRaw", None), "imposterraw": ("ImposterRaw", "print")}
NAME = re.compile(r"(\d{4})_\d+_\d+_(0[1-3])_\d+")
EXPECTED = [
    Count("train", None, 1743),
    Count("train", "print", 1748),
    Count("test", None, 3362),
    Count("test", "print", 5761),
]


class Nuaa:
    def recognises(self, path: Path) -> bool:
        return bool(_folders(path))

    def load(self, path: Path) -> Dataset:
        folders = _folders(path)
        copy = ReleaseCopy("nuaa", folders, path, "ClientRaw/ and ImposterRaw/")
        for key, folder in folders.items():
            top, species = FOLDERS[key]
            for file in files_in(folder, IMAGE_SUFFIXES):
                if not (match := NAME.fullmatch(file.stem)):
                    copy.unlisted.append(file.as_posix())
                    continue
                subject, session = match.groups()
                split: Split = "test" if session == "03" else "train"
                attributes = {"session": session} | ({"category": "2d"} if species else {})
                name = f"{top}/{subject}/{file.name}"
                copy.add(Sample(name, file, species, (f"nuaa-{subject}",), split, attributes))
        return copy.dataset(EXPECTED)


def _folders(path: Path) -> dict[str, Path]:
    return find_folders(
        path, lambda f: f.name.lower() in FOLDERS and any(files_in(f, IMAGE_SUFFIXES))
    )
