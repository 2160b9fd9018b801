"""The adapter for Idiap's Replay-Attack: its `grandtest` videos, without those for enrolment."""

import re
from itertools import product
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import ReleaseCopy, find_folders, subfolders, videos_in

SPLIT_BY_FOLDER: dict[str, Split] = {"train": "train", "devel": "dev", "test": "test"}
SUBJECT_COUNTS: dict[Split, int] = {"train": 15, "dev": 15, "test": 20}
ATTACKS = {
    ("print", "highdef", "photo"): "print",
    ("mobile", "mobile", "photo"): "mobile-photo",
    ("mobile", "mobile", "video"): "mobile-video",
    ("highdef", "highdef", "photo"): "highdef-photo",
    ("highdef", "highdef", "video"): "highdef-video",
}
"""The species by three words of the file name.

They are the medium that presents the attack, the camera that made the recording which is presented,
and whether that recording is a photo or a video.
"""
SUPPORTS = ("fixed", "hand")
"""The ways in which an attack is held in front of the camera."""
LIGHTS = ("adverse", "controlled")
VIDEOS_PER_SUBJECT_AND_CLASS = 4
EXPECTED = [
    Count(split, species, VIDEOS_PER_SUBJECT_AND_CLASS * subject_count)
    for split, subject_count in SUBJECT_COUNTS.items()
    for species in (None, *ATTACKS.values())
]
VIDEO_STEM = re.compile(r"(?:attack_[a-z]+_)?client(?P<subject>\d{3})_session01_.*")


class _Video(NamedTuple):
    """One video of the release."""

    species: str | None
    subject: str
    attributes: dict[str, str]


class ReplayAttack:
    def recognises(self, path: Path) -> bool:
        return bool(_split_folders(path))

    def load(self, path: Path) -> Dataset:
        folders = _split_folders(path)
        copy = ReleaseCopy("replay-attack", folders, path, "train/, devel/ and test/")
        # The subjects of each split are not built in, so this lists those that the files name.
        listed: dict[str, _Video] = {}
        for folder_name, folder in folders.items():
            split = SPLIT_BY_FOLDER[folder_name]
            for file in videos_in(folder):
                if match := VIDEO_STEM.fullmatch(file.stem.lower()):
                    listed |= _videos_of_subject(folder_name, match["subject"])
                name = _name_in_release(folder_name, file)
                if name in listed:
                    species, subject, attributes = listed[name]
                    sample_id = name + file.suffix
                    copy.add(Sample(sample_id, file, species, (subject,), split, attributes))
                elif "_enroll_" not in file.stem:
                    copy.unlisted.append(file.as_posix())
        return copy.dataset(EXPECTED, listed)


def _name_in_release(folder_name: str, file: Path) -> str:
    """Return the path that a file would have in the release, without its extension."""
    # The folders fixed/ and hand/ hold the same file names, so the parent folder matters.
    parent = file.parent.name.lower()
    class_folder = f"attack/{parent}" if parent in SUPPORTS else "real"
    return f"{folder_name}/{class_folder}/{file.stem.lower()}"


def _videos_of_subject(folder_name: str, number: str) -> dict[str, _Video]:
    """Return a subject's 24 videos, by their path in the release without its extension."""
    subject = f"replay-attack-{number}"
    session = f"client{number}_session01"
    videos = {}
    for light, take in product(LIGHTS, (1, 2)):
        stem = f"{session}_webcam_authenticate_{light}_{take}"
        videos[f"{folder_name}/real/{stem}"] = _Video(None, subject, {"light": light})
    for light, support in product(LIGHTS, SUPPORTS):
        for (medium, camera, recording), species in ATTACKS.items():
            stem = f"attack_{medium}_{session}_{camera}_{recording}_{light}"
            attributes = {"light": light, "support": support, "category": "2d"}
            videos[f"{folder_name}/attack/{support}/{stem}"] = _Video(species, subject, attributes)
    return videos


def _split_folders(path: Path) -> dict[str, Path]:
    """Return the folders `devel`, `test` and `train` that are present, in that order."""
    folders: dict[str, Path] = {}
    for folder in find_folders(path, _is_split_folder).values():
        folders.setdefault(_official_name(folder), folder)
    return dict(sorted(folders.items()))


def _official_name(folder: Path) -> str:
    """Return a folder's name in the release. Some copies call `train` `replayattack-train`."""
    return folder.name.lower().removeprefix("replayattack-")


def _is_split_folder(folder: Path) -> bool:
    """Return True for a split's folder with videos in a subfolder `real` or `attack`.

    The folders in `enroll` are also named after the splits, but lack those subfolders.
    """
    if _official_name(folder) not in SPLIT_BY_FOLDER:
        return False
    return any(
        VIDEO_STEM.fullmatch(video.stem.lower())
        for child in subfolders(folder)
        if child.name.lower() in ("real", "attack")
        for video in videos_in(child)
    )
