"""The adapter for SMDD: synthetic faces, and OpenCV morphs of other synthetic faces."""

from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Dataset, Split
from pad_bench.datasets import common_parent, find_folders, images_in
from padbench_plugins.datasets.morphs import MorphReleaseCopy


class _Contents(NamedTuple):
    species: str | None
    split: Split


FOLDERS = {
    "os25k_bf_t": _Contents(None, "train"),
    "m15k_t": _Contents("opencv", "train"),
    "os25k_bf_e": _Contents(None, "test"),
    "m15k_e": _Contents("opencv", "test"),
}
"""What each folder holds.

The whole name must match, because similar folders must stay out: `os25k_m_t` holds the faces that
the morphs were made from, and `m15k_t_cropped` would hold a user's copies.
"""
BONA_FIDE_STEM = r"img(\d+)"
MORPH_STEM = r"morphed_img(\d+)_img(\d+)"
BONA_FIDES_PER_SPLIT = 25_000
MORPHS_PER_SPLIT = 15_000


class Smdd:
    def recognises(self, path: Path) -> bool:
        return bool(_image_folders(path))

    def load(self, path: Path) -> Dataset:
        folders = _image_folders(path)
        root = common_parent(folders.values())
        copy = MorphReleaseCopy("smdd", root, path, "os25k_bf_t/ and m15k_t/")
        for name, folder in folders.items():
            species, split = FOLDERS[name]
            stem_pattern = MORPH_STEM if species else BONA_FIDE_STEM
            # Nothing says that a number means the same face in both splits, so they get their own
            # subject names.
            copy.add(images_in(folder), species, stem_pattern, f"smdd-{split}", split)
        # The splits are separate releases, so a copy of only one of them can be complete.
        split_count = len({FOLDERS[name].split for name in folders})
        return copy.dataset(
            {None: BONA_FIDES_PER_SPLIT * split_count, "opencv": MORPHS_PER_SPLIT * split_count}
        )


def _image_folders(path: Path) -> dict[str, Path]:
    return find_folders(path, lambda folder: folder.name.lower() in FOLDERS)
