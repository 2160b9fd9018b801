"""The adapter for MSU-MFSD.

Six of its videos are stored upside down. They need no special treatment here, because they have a
display matrix, which padbench applies when it decodes them.
"""

import re
from itertools import product
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import ReleaseCopy, find_folder, subfolders, videos_in

SUBJECT_NUMBERS: dict[Split, list[int]] = {
    "train": [2, 3, 5, 6, 7, 8, 9, 11, 12, 21, 22, 34, 53, 54, 55],
    "test": [1, 13, 14, 23, 24, 26, 28, 29, 30, 32, 33, 35, 36, 37, 39, 42, 48, 49, 50, 51],
}
"""The publisher's two subject lists. They are built in, as repackaged copies often lack them."""
CAMERAS = ("android", "laptop")
SPECIES_BY_TAG = {
    "": None,
    "printed_photo_": "print",
    "ipad_video_": "ipad-replay",
    "iphone_video_": "iphone-replay",
}
"""The species, by the part of the file name that comes before `scene01`."""
EXPECTED = [
    Count(split, species, len(CAMERAS) * len(numbers))
    for split, numbers in SUBJECT_NUMBERS.items()
    for species in SPECIES_BY_TAG.values()
]
VIDEO_STEM = re.compile(r"(real|attack)_client\d{3}_(android|laptop)_sd_.*scene01")


class _Video(NamedTuple):
    """One video of the release."""

    name: str
    """The video's path in the release, without its extension."""
    species: str | None
    subject: str
    split: Split
    attributes: dict[str, str]


class MsuMfsd:
    def recognises(self, path: Path) -> bool:
        return find_folder(path, _class_folders) is not None

    def load(self, path: Path) -> Dataset:
        root = find_folder(path, _class_folders)
        copy = ReleaseCopy("msu-mfsd", root, path, "scene01/")
        assert root is not None
        videos = _release_videos()
        for folder in _class_folders(root):
            for file in videos_in(folder):
                video = videos.get(file.stem.lower())
                if video is None:
                    copy.unlisted.append(file.as_posix())
                    continue
                sample = Sample(
                    id=video.name + file.suffix,
                    path=file,
                    species=video.species,
                    subjects=(video.subject,),
                    split=video.split,
                    attributes=video.attributes,
                )
                copy.add(sample)
        return copy.dataset(EXPECTED, listed=[video.name for video in videos.values()])


def _release_videos() -> dict[str, _Video]:
    """Return all videos of the release, by the lower-case stem of their file name."""
    videos = {}
    for split, numbers in SUBJECT_NUMBERS.items():
        for number, camera, tag in product(numbers, CAMERAS, SPECIES_BY_TAG):
            species = SPECIES_BY_TAG[tag]
            label = "attack" if species else "real"
            stem = f"{label}_client{number:03}_{camera}_SD_{tag}scene01"
            attributes = {"device": camera}
            if species:
                attributes["category"] = "2d"
            videos[stem.lower()] = _Video(
                f"scene01/{label}/{stem}", species, f"msu-mfsd-{number:02}", split, attributes
            )
    return videos


def _class_folders(folder: Path) -> list[Path]:
    """Return the subfolders `real` and `attack`, if they hold this dataset's videos."""
    return [
        child
        for child in subfolders(folder)
        if child.name.lower() in ("real", "attack") and _holds_videos(child)
    ]


def _holds_videos(folder: Path) -> bool:
    return any(VIDEO_STEM.fullmatch(video.stem.lower()) for video in videos_in(folder))
