"""The Face Research Lab London Set, and the three morph sets that were made from it.

They show the same 102 people, so their subjects are one population.
"""

import re
from pathlib import Path
from typing import ClassVar

from pad_bench.api import Dataset
from pad_bench.datasets import (
    common_parent,
    find_folder,
    find_folders,
    images_in,
    subfolders,
)
from padbench_plugins.datasets.morphs import Collector

PHOTOS = 204
PHOTO = r"(\d{3})_0[38]"
SERIES = ("neutral_front", "smiling_front")
LENDERS = ("london", "frll-morphs", "mad22", "mordiff")


class London:
    def recognises(self, path: Path) -> bool:
        return bool(_series(path))

    def load(self, path: Path) -> Dataset:
        series = _series(path)
        root = (common_parent(series) or path) if series else None
        found = Collector("london", root, path, "neutral_front/001_03.jpg")
        for folder in series:
            found.add(images_in(folder), None, PHOTO)
        return found.dataset({None: PHOTOS})


class _FolderPerMethod:
    """FRLL-Morphs and MAD22 share some folder names, so their file names tell them apart."""

    NAME: ClassVar[str]
    COUNTS: ClassVar[dict[str, int]]
    MORPH: ClassVar[str]

    def recognises(self, path: Path) -> bool:
        return find_folder(path, self._methods) is not None

    def load(self, path: Path) -> Dataset:
        root = find_folder(path, self._methods)
        found = Collector(self.NAME, root, path, "a folder for each morphing method")
        for method, folder in self._methods(found.root).items():
            self._add(found, images_in(folder), method)
        _add_bona_fides(found)
        return found.dataset(dict([(None, PHOTOS), *self.COUNTS.items()]), LENDERS)

    def _add(self, found: Collector, files: list[Path], method: str) -> None:
        found.add(files, method, self.MORPH)

    def _methods(self, root: Path) -> dict[str, Path]:
        names = {
            f.name.lower().removeprefix("morph_").replace("_", "-"): f for f in subfolders(root)
        }
        methods = {name: names[name] for name in self.COUNTS if name in names}
        return methods if any(_holds(folder, self.MORPH) for folder in methods.values()) else {}


class FrllMorphs(_FolderPerMethod):
    NAME = "frll-morphs"
    COUNTS: ClassVar = {
        "amsl": 2175,
        "facemorpher": 1222,
        "opencv": 1221,
        "stylegan": 1222,
        "webmorph": 1221,
    }
    MORPH = r"(\d{3})_(\d{3})"


class Mad22(_FolderPerMethod):
    NAME = "mad22"
    COUNTS: ClassVar = {
        "facemorpher": 1000,
        "mipgan-i": 1000,
        "mipgan-ii": 999,
        "opencv": 984,
        "webmorph": 500,
    }
    MORPH = rf"\D*{PHOTO}\D+{PHOTO}.*"

    def _add(self, found: Collector, files: list[Path], method: str) -> None:
        """Only the OpenCV names are confirmed, so another name is a morph of unknown subjects."""
        for file in files:
            found.add([file], method, self.MORPH if re.fullmatch(self.MORPH, file.stem) else ".*")


class MorDiff:
    MORPH = rf"morph(?:ed)?_{PHOTO}_and_{PHOTO}"
    GROUP = r"(neutral|smiling)_front_(fe)?male_aligned|morphs_(neutral|smiling)"

    def recognises(self, path: Path) -> bool:
        return find_folder(path, self._groups) is not None

    def load(self, path: Path) -> Dataset:
        root = find_folder(path, self._groups)
        found = Collector("mordiff", root, path, "neutral_front_female_aligned/morphed/")
        for folder in self._groups(found.root):
            files = [file for file in images_in(folder) if not file.name.startswith("comparison")]
            found.add(files, "mordiff", self.MORPH)
        _add_bona_fides(found)
        return found.dataset({None: PHOTOS, "mordiff": 1000}, LENDERS)

    def _groups(self, root: Path) -> list[Path]:
        groups = [f for f in subfolders(root) if re.fullmatch(self.GROUP, f.name.lower())]
        return [group / "morphed" if (group / "morphed").is_dir() else group for group in groups]


def _holds(folder: Path, grammar: str) -> bool:
    return any(re.fullmatch(grammar, file.stem.lower()) for file in images_in(folder))


def _series(path: Path) -> list[Path]:
    """The first folder of each series. They are downloaded one by one, so may lie apart."""
    found = find_folders(path, lambda f: f.name.lower() in SERIES and _holds(f, PHOTO))
    return list(found.values())


def _add_bona_fides(found: Collector) -> None:
    """Users often copy the London photos into a folder beside the morphs."""
    for folder in subfolders(found.root):
        if folder.name.lower() in ("raw", "bonafide"):
            found.add(images_in(folder), None, PHOTO)
            return
    for folder in _series(found.root):
        found.add(images_in(folder), None, PHOTO)
