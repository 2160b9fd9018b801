"""Idiap Replay-Attack: its `grandtest` videos, without those for enrolment."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import ReleaseCopy, find_folders, subfolders, videos_in

SPLITS: dict[str, tuple[Split, int]] = {
    "train": ("train", 15),
    "devel": ("dev", 15),
    "test": ("test", 20),
}
# By the medium that shows the attack, the camera that took its source, and what that is.
ATTACKS = {
    ("print", "highdef", "photo"): "print",
    ("mobile", "mobile", "photo"): "mobile-photo",
    ("mobile", "mobile", "video"): "mobile-video",
    ("highdef", "highdef", "photo"): "highdef-photo",
    ("highdef", "highdef", "video"): "highdef-video",
}
SUPPORTS, LIGHTS = ("fixed", "hand"), ("adverse", "controlled")
NAME = re.compile(r"(?:attack_[a-z]+_)?client(\d{3})_session01_.*")


class ReplayAttack:
    def recognises(self, path: Path) -> bool:
        return bool(_folders(path))

    def load(self, path: Path) -> Dataset:
        folders = _folders(path)
        copy = ReleaseCopy("replay-attack", folders, path, "train/, devel/ and test/")
        listed: dict[str, tuple[str | None, dict[str, str]]] = {}
        for part, folder in folders.items():
            for file in videos_in(folder):
                match = NAME.fullmatch(file.stem.lower())
                of_client = dict(_videos_of(part, match[1])) if match else {}
                listed |= of_client
                # fixed/ and hand/ hold the same names.
                support = file.parent.name.lower()
                place = f"attack/{support}" if support in SUPPORTS else "real"
                name = f"{part}/{place}/{file.stem.lower()}"
                if match and name in of_client:
                    species, attributes = of_client[name]
                    subject, split = f"replay-attack-{match[1]}", SPLITS[part][0]
                    copy.add(
                        Sample(name + file.suffix, file, species, (subject,), split, attributes)
                    )
                elif "_enroll_" not in file.stem:
                    copy.unlisted.append(file.as_posix())
        expected = [
            Count(split, species, 4 * clients)
            for split, clients in SPLITS.values()
            for species in (None, *ATTACKS.values())
        ]
        return copy.dataset(expected, listed)


def _videos_of(part: str, client: str) -> Iterator[tuple[str, tuple[str | None, dict[str, str]]]]:
    """The names of a client's 24 videos, each with its species and attributes."""
    start = f"client{client}_session01"
    for light, take in product(LIGHTS, "12"):
        yield f"{part}/real/{start}_webcam_authenticate_{light}_{take}", (None, {"light": light})
    for light, support, (medium, camera, source) in product(LIGHTS, SUPPORTS, ATTACKS):
        name = f"{part}/attack/{support}/attack_{medium}_{start}_{camera}_{source}_{light}"
        attributes = {"light": light, "support": support, "category": "2d"}
        yield name, (ATTACKS[medium, camera, source], attributes)


def _folders(path: Path) -> dict[str, Path]:
    """Some copies name them `replayattack-train`. Those in `enroll` hold no `real` or `attack`."""

    def part(folder: Path) -> str:
        return folder.name.lower().removeprefix("replayattack-")

    def holds_videos(folder: Path) -> bool:
        inside = subfolders(folder) if part(folder) in SPLITS else []
        classes = (child for child in inside if child.name.lower() in ("real", "attack"))
        return any(NAME.fullmatch(v.stem.lower()) for child in classes for v in videos_in(child))

    found = reversed(find_folders(path, holds_videos).values())
    return dict(sorted({part(folder): folder for folder in found}.items()))
