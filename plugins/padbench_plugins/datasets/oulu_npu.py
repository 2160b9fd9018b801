"""OULU-NPU. Its names say all that the official lists do, so the lists are not needed."""

import re
from itertools import product
from pathlib import Path

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import ReleaseCopy, find_folders, videos_in

USERS: dict[Split, range] = {"train": range(1, 21), "dev": range(21, 36), "test": range(36, 56)}
SPLIT_OF = {user: split for split, users in USERS.items() for user in users}
FOLDERS = {f"{split}_files" for split in USERS}
# By the name's last number: the species, and the printer or display that shows it.
ATTACKS = {
    "2": ("print", "printer-1"),
    "3": ("print", "printer-2"),
    "4": ("replay", "display-1"),
    "5": ("replay", "display-2"),
}
NAME = re.compile(r"([1-6])_([1-3])_(\d\d)_([1-5])")


class OuluNpu:
    def recognises(self, path: Path) -> bool:
        return bool(_folders(path))

    def load(self, path: Path) -> Dataset:
        copy = ReleaseCopy("oulu-npu", self.recognises(path), path, "Train_files/ and Test_files/")
        for file in (file for folder in _folders(path) for file in videos_in(folder)):
            match = NAME.fullmatch(file.stem)
            if not (match and int(match[3]) in SPLIT_OF):
                copy.unlisted.append(file.as_posix())
                continue
            phone, session, user, kind = match.groups()
            split, attributes = SPLIT_OF[int(user)], {"phone": phone, "session": session}
            species = None
            if kind in ATTACKS:
                species, attributes["instrument"] = ATTACKS[kind]
                attributes["category"] = "2d"
            name = f"{split.title()}_files/{file.name}"
            copy.add(Sample(name, file, species, (f"oulu-npu-{user}",), split, attributes))
        expected = [
            Count(split, species, 18 * len(users) * (2 if species else 1))
            for split, users in USERS.items()
            for species in (None, "print", "replay")
        ]
        listed = (
            f"{SPLIT_OF[user].title()}_files/{phone}_{session}_{user:02}_{kind}"
            for user, phone, session, kind in product(SPLIT_OF, "123456", "123", "12345")
        )
        return copy.dataset(expected, listed)


def _folders(path: Path) -> list[Path]:
    def holds_videos(folder: Path) -> bool:
        videos = videos_in(folder) if folder.name.lower() in FOLDERS else ()
        return any(NAME.fullmatch(file.stem) for file in videos)

    return list(find_folders(path, holds_videos).values())
