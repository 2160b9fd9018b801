"""The adapter for CASIA-FASD. It reads the release, and an unofficial repack of single frames."""

import re
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import (
    IMAGE_SUFFIXES,
    ReleaseCopy,
    files_in,
    find_folders,
    subfolders,
    videos_in,
)


class _Clip(NamedTuple):
    species: str | None
    quality: str


CLIPS = {
    "1": _Clip(None, "normal"),
    "3": _Clip("warped-photo", "normal"),
    "5": _Clip("cut-photo", "normal"),
    "7": _Clip("replay", "normal"),
    "2": _Clip(None, "low"),
    "4": _Clip("warped-photo", "low"),
    "6": _Clip("cut-photo", "low"),
    "8": _Clip("replay", "low"),
    "HR_1": _Clip(None, "high"),
    "HR_2": _Clip("warped-photo", "high"),
    "HR_3": _Clip("cut-photo", "high"),
    "HR_4": _Clip("replay", "high"),
}
"""The 12 videos in each subject's folder, by the stem of their file name."""
SUBJECT_COUNTS: dict[Split, int] = {"train": 20, "test": 30}
QUALITY_COUNT = 3
EXPECTED = [
    Count(split, species, QUALITY_COUNT * subject_count)
    for split, subject_count in SUBJECT_COUNTS.items()
    for species in (None, "warped-photo", "cut-photo", "replay")
]
REPACK_STEM = re.compile(r"S(?P<subject>\d+)V(?P<clip>[1-8]|HR_[1-4])F\d+")
"""The name of a frame in the repack, in upper case. Its augmented copies do not match."""


class CasiaFasd:
    def recognises(self, path: Path) -> bool:
        return bool(_release_folders(path) or _repack_folders(path))

    def load(self, path: Path) -> Dataset:
        copy = ReleaseCopy(
            "casia-fasd", self.recognises(path), path, "train_release/ and test_release/"
        )
        if folders := _release_folders(path):
            return _load_release(copy, folders)
        return _load_repack(copy, _repack_folders(path))


def _load_release(copy: ReleaseCopy, folders: dict[Split, Path]) -> Dataset:
    for split, folder in folders.items():
        for file in videos_in(folder):
            subject_number = int(file.parent.name) if file.parent.name.isdecimal() else 0
            if 1 <= subject_number <= SUBJECT_COUNTS[split] and file.stem.upper() in CLIPS:
                sample_id = f"{split}_release/{subject_number}/{file.name}"
                copy.add(_sample(sample_id, file, split, subject_number, file.stem))
            else:
                copy.unlisted.append(file.as_posix())
    listed = (
        f"{split}_release/{subject_number}/{clip_name}"
        for split, subject_count in SUBJECT_COUNTS.items()
        for subject_number in range(1, subject_count + 1)
        for clip_name in CLIPS
    )
    return copy.dataset(EXPECTED, listed)


def _load_repack(copy: ReleaseCopy, folders: dict[Split, Path]) -> Dataset:
    """Return the repack's frames, without its augmented copies.

    The labels come from the file names, because the repack stores the bona fide HR_1 clips in its
    `spoof` folders.
    """
    for split, folder in folders.items():
        for file in files_in(folder, IMAGE_SUFFIXES):
            if match := REPACK_STEM.fullmatch(file.stem.upper()):
                sample_id = f"{split}/{file.name}"
                copy.add(_sample(sample_id, file, split, int(match["subject"]), match["clip"]))
            else:
                copy.unlisted.append(file.as_posix())
    return copy.dataset((), incomplete="a repack of single frames, not the release's 600 videos")


def _sample(
    sample_id: str, file: Path, split: Split, subject_number: int, clip_name: str
) -> Sample:
    clip = CLIPS[clip_name.upper()]
    if split == "test":
        # The release numbers the test subjects from 1 again, although they are other people.
        subject_number += SUBJECT_COUNTS["train"]
    subject = f"casia-fasd-{subject_number:02}"
    attributes = {"quality": clip.quality}
    if clip.species:
        attributes["category"] = "2d"
    return Sample(sample_id, file, clip.species, (subject,), split, attributes)


def _release_folders(path: Path) -> dict[Split, Path]:
    """Return the folders `train_release` and `test_release` that are present, by split."""

    def holds_clips(folder: Path) -> bool:
        if not folder.name.lower().endswith("_release"):
            return False
        return any(video.stem.upper() in CLIPS for video in videos_in(folder))

    folders = find_folders(path, holds_clips)
    return {
        split: folders[f"{split}_release"]
        for split in SUBJECT_COUNTS
        if f"{split}_release" in folders
    }


def _repack_folders(path: Path) -> dict[Split, Path]:
    """Return the repack's folders `train` and `test` that are present, by split."""

    def holds_frames(folder: Path) -> bool:
        if folder.name.lower() not in SUBJECT_COUNTS:
            return False
        return any(
            REPACK_STEM.fullmatch(file.stem.upper())
            for child in subfolders(folder)
            if child.name.lower() == "live"
            for file in files_in(child, IMAGE_SUFFIXES, depth=0)
        )

    folders = find_folders(path, holds_frames)
    return {split: folders[split] for split in SUBJECT_COUNTS if split in folders}
