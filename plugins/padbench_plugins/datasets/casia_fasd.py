"""CASIA-FASD, as released and as a repack of frames that circulates."""

import re
from pathlib import Path

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import (
    IMAGE_SUFFIXES,
    ReleaseCopy,
    files_in,
    find_folders,
    subfolders,
    videos_in,
)

SUBJECTS: dict[Split, int] = {"train": 20, "test": 30}
SPECIES = (None, "warped-photo", "cut-photo", "replay")
QUALITIES = {"normal": "1 3 5 7", "low": "2 4 6 8", "high": "HR_1 HR_2 HR_3 HR_4"}
CLIPS = {
    clip: (species, quality)
    for quality, clips in QUALITIES.items()
    for clip, species in zip(clips.split(), SPECIES, strict=True)
}
EXPECTED = [Count(split, s, 3 * count) for split, count in SUBJECTS.items() for s in SPECIES]
FRAME = re.compile(r"S(\d+)V([1-8]|HR_[1-4])F\d+")


class CasiaFasd:
    def recognises(self, path: Path) -> bool:
        return bool(_releases(path) or _repacks(path))

    def load(self, path: Path) -> Dataset:
        copy = ReleaseCopy(
            "casia-fasd", self.recognises(path), path, "train_release/ and test_release/"
        )
        if not (releases := _releases(path)):
            return _repack(copy, _repacks(path))
        for split, folder in releases.items():
            for file in videos_in(folder):
                number = int(file.parent.name) if file.parent.name.isdecimal() else 0
                if 1 <= number <= SUBJECTS[split] and file.stem.upper() in CLIPS:
                    name = f"{split}_release/{number}/{file.name}"
                    copy.add(_sample(name, file, split, number, file.stem))
                else:
                    copy.unlisted.append(file.as_posix())
        listed = (
            f"{split}_release/{number + 1}/{clip}"
            for split, count in SUBJECTS.items()
            for number in range(count)
            for clip in CLIPS
        )
        return copy.dataset(EXPECTED, listed)


def _sample(name: str, file: Path, split: Split, number: int, clip: str) -> Sample:
    species, quality = CLIPS[clip.upper()]
    # The numbers start again in test, for other people.
    subject = f"casia-fasd-{number + SUBJECTS['train'] * (split == 'test'):02}"
    attributes = {"quality": quality} | ({"category": "2d"} if species else {})
    return Sample(name, file, species, (subject,), split, attributes)


def _repack(copy: ReleaseCopy, folders: dict[Split, Path]) -> Dataset:
    """Labelled by name, as it files the live HR_1 clips under spoof/. Augmented copies stay out."""
    for split, folder in folders.items():
        for file in files_in(folder, IMAGE_SUFFIXES):
            if match := FRAME.fullmatch(file.stem.upper()):
                copy.add(_sample(f"{split}/{file.name}", file, split, int(match[1]), match[2]))
            else:
                copy.unlisted.append(file.as_posix())
    return copy.dataset((), incomplete="a repack of single frames, not the release's 600 videos")


def _releases(path: Path) -> dict[Split, Path]:
    def holds_clips(folder: Path) -> bool:
        videos = videos_in(folder) if folder.name.lower().endswith("_release") else ()
        return any(video.stem.upper() in CLIPS for video in videos)

    found = find_folders(path, holds_clips)
    return {split: found[f"{split}_release"] for split in SUBJECTS if f"{split}_release" in found}


def _repacks(path: Path) -> dict[Split, Path]:
    def holds_frames(folder: Path) -> bool:
        inside = subfolders(folder) if folder.name.lower() in SUBJECTS else []
        live = (f for f in inside if f.name.lower() == "live")
        files = (file for folder in live for file in files_in(folder, IMAGE_SUFFIXES, 0))
        return any(FRAME.fullmatch(file.stem.upper()) for file in files)

    found = find_folders(path, holds_frames)
    return {split: found[split] for split in SUBJECTS if split in found}
