"""SMDD: synthetic faces, and OpenCV morphs of further ones."""

from pathlib import Path

from pad_bench.api import Dataset, Split
from pad_bench.datasets import common_parent, find_folders, images_in
from padbench_plugins.datasets.morphs import Collector

# By whole name: `os25k_m_t` holds the morphs' sources, and `m15k_t_cropped` a user's copies.
FOLDERS: dict[str, tuple[str | None, Split]] = {
    "os25k_bf_t": (None, "train"),
    "m15k_t": ("opencv", "train"),
    "os25k_bf_e": (None, "test"),
    "m15k_e": ("opencv", "test"),
}


class Smdd:
    def recognises(self, path: Path) -> bool:
        return bool(_folders(path))

    def load(self, path: Path) -> Dataset:
        folders = _folders(path)
        root = common_parent(folders.values())
        found = Collector("smdd", root, path, "os25k_bf_t/ and m15k_t/")
        for name, folder in folders.items():
            species, split = FOLDERS[name]
            grammar = r"morphed_img(\d+)_img(\d+)" if species else r"img(\d+)"
            # Nothing says that one number is one face in both releases.
            found.add(images_in(folder), species, grammar, f"smdd-{split}", split)
        releases = len({FOLDERS[name][1] for name in folders})
        return found.dataset({None: 25_000 * releases, "opencv": 15_000 * releases})


def _folders(path: Path) -> dict[str, Path]:
    return find_folders(path, lambda folder: folder.name.lower() in FOLDERS)
