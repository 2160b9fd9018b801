"""The adapters for the Face Research Lab London Set, and the three morph sets made from it.

All four show the same 102 people, so they share their subject names.
"""

import re
from pathlib import Path
from typing import ClassVar

from pad_bench.api import Dataset, Sample
from pad_bench.datasets import (
    IMAGE_SUFFIXES,
    common_parent,
    files_in,
    find_folder,
    find_folders,
    images_in,
    subfolders,
)
from padbench_plugins.datasets.morphs import ANY_STEM, MorphReleaseCopy
from padbench_plugins.datasets.pairing import Pairing

SERIES = ("neutral_front", "smiling_front")
"""The folders of the two photo series that are used. Each has one photo of every person."""
PHOTO_COUNT = 204
PHOTO_STEM = r"(\d{3})_0[38]"
"""The name of a photo: the subject's number, then 03 if it is neutral or 08 if it is smiling."""
BONA_FIDE_SOURCES = ("london", "frll-morphs", "mad22", "mordiff")
"""The datasets from which a morph set without the London photos may borrow them."""


class LondonPairing(Pairing):
    """Each person has a neutral and a smiling photo from one sitting."""

    def __init__(self) -> None:
        super().__init__(PHOTO_STEM)

    def sources(self, morph: Sample) -> list[str]:
        """FRLL-Morphs names only the people. Its morphs are of their neutral photos."""
        names = super().sources(morph)
        if len(names) == len(morph.subjects):
            return names
        return [f"{subject.removeprefix('london-')}_03" for subject in morph.subjects]

    def attributes(self, source_name: str) -> dict[str, str]:
        return {"expression": "neutral" if source_name.endswith("_03") else "smiling"}


class London:
    def recognises(self, path: Path) -> bool:
        return bool(_series_folders(path))

    def load(self, path: Path) -> Dataset:
        folders = _series_folders(path)
        root = None
        if folders:
            root = common_parent(folders) or path
        copy = MorphReleaseCopy("london", root, path, "neutral_front/001_03.jpg")
        for folder in folders:
            copy.add(images_in(folder), species=None, stem_pattern=PHOTO_STEM)
        return copy.dataset({None: PHOTO_COUNT}, pairing=LondonPairing())


class _FolderPerMethod:
    """The base of the adapters whose dataset has one folder for each morphing method.

    FRLL-Morphs and MAD22 share some folder names, so their file names tell them apart.
    """

    NAME: ClassVar[str]
    MORPH_COUNTS: ClassVar[dict[str, int]]
    """The number of morphs in the release, by method."""
    MORPH_STEM: ClassVar[str]
    """The pattern of a morph's file name. Its two groups capture the subjects' numbers."""

    def recognises(self, path: Path) -> bool:
        root = find_folder(path, self._method_folders)
        return root is not None and not _has_other_bona_fides(root, path)

    def load(self, path: Path) -> Dataset:
        root = find_folder(path, self._method_folders)
        copy = MorphReleaseCopy(self.NAME, root, path, "a folder for each morphing method")
        for method, folder in self._method_folders(copy.root).items():
            self._add_morphs(copy, images_in(folder), method)
        _add_bona_fides(copy)
        expected = dict([(None, PHOTO_COUNT), *self.MORPH_COUNTS.items()])
        return copy.dataset(expected, BONA_FIDE_SOURCES, LondonPairing())

    def _add_morphs(self, copy: MorphReleaseCopy, files: list[Path], method: str) -> None:
        copy.add(files, method, self.MORPH_STEM)

    def _method_folders(self, root: Path) -> dict[str, Path]:
        """Return the subfolder of each method, or nothing if none holds this dataset's morphs."""
        folders = {}
        for folder in subfolders(root):
            name = folder.name.lower().removeprefix("morph_").replace("_", "-")
            folders[name] = folder
        by_method = {method: folders[method] for method in self.MORPH_COUNTS if method in folders}
        if any(_has_matching_image(folder, self.MORPH_STEM) for folder in by_method.values()):
            return by_method
        return {}


class FrllMorphs(_FolderPerMethod):
    NAME = "frll-morphs"
    MORPH_COUNTS: ClassVar = {
        "amsl": 2175,
        "facemorpher": 1222,
        "opencv": 1221,
        "stylegan": 1222,
        "webmorph": 1221,
    }
    MORPH_STEM = r"(\d{3})_(\d{3})"


class Mad22(_FolderPerMethod):
    NAME = "mad22"
    MORPH_COUNTS: ClassVar = {
        "facemorpher": 1000,
        "mipgan-i": 1000,
        "mipgan-ii": 999,
        "opencv": 984,
        "webmorph": 500,
    }
    MORPH_STEM = rf"\D*{PHOTO_STEM}\D+{PHOTO_STEM}.*"

    def _add_morphs(self, copy: MorphReleaseCopy, files: list[Path], method: str) -> None:
        """Add all files, and take one with an unexpected name for a morph of unknown subjects.

        The form of the file names has been confirmed only for the OpenCV morphs.
        """
        for file in files:
            names_its_subjects = re.fullmatch(self.MORPH_STEM, file.stem)
            copy.add([file], method, self.MORPH_STEM if names_its_subjects else ANY_STEM)


class MorDiff:
    MORPH_COUNT = 1000
    MORPH_STEM = rf"morph(?:ed)?_{PHOTO_STEM}_and_{PHOTO_STEM}"
    FOLDER_NAME = r"(neutral|smiling)_front_(fe)?male_aligned|morphs_(neutral|smiling)"
    """The pattern of the folders' names, in either of the dataset's two layouts."""

    def recognises(self, path: Path) -> bool:
        return find_folder(path, self._morph_folders) is not None

    def load(self, path: Path) -> Dataset:
        root = find_folder(path, self._morph_folders)
        copy = MorphReleaseCopy("mordiff", root, path, "neutral_front_female_aligned/morphed/")
        for folder in self._morph_folders(copy.root):
            files = [file for file in images_in(folder) if not file.name.startswith("comparison")]
            copy.add(files, "mordiff", self.MORPH_STEM)
        _add_bona_fides(copy)
        expected = {None: PHOTO_COUNT, "mordiff": self.MORPH_COUNT}
        return copy.dataset(expected, BONA_FIDE_SOURCES, LondonPairing())

    def _morph_folders(self, root: Path) -> list[Path]:
        """Return the folders with the morphs. One layout keeps them in subfolders `morphed`."""
        folders = []
        for folder in subfolders(root):
            if re.fullmatch(self.FOLDER_NAME, folder.name.lower()):
                inner = folder / "morphed"
                folders.append(inner if inner.is_dir() else folder)
        return folders


def _has_other_bona_fides(root: Path, given_path: Path) -> bool:
    """Return True if the morphs lie beside bona fide photos that are not the London Set's.

    They are then the user's own morphs, for anyone may have a file `opencv/001_002.jpg`.
    """
    beside = subfolders(root)
    if root != given_path and re.fullmatch(
        r"(morph|morphed|attack|spoof|fake)s?", root.name.lower()
    ):
        beside += subfolders(root.parent)
    stems = [
        file.stem
        for folder in beside
        if re.fullmatch(r"(bona[ _-]?fide|live|real|genuine)s?", folder.name.lower())
        for file in files_in(folder, IMAGE_SUFFIXES)
    ]
    return bool(stems) and not any(re.search(PHOTO_STEM, stem) for stem in stems)


def _has_matching_image(folder: Path, stem_pattern: str) -> bool:
    return any(re.fullmatch(stem_pattern, file.stem.lower()) for file in images_in(folder))


def _series_folders(path: Path) -> list[Path]:
    """Return the folder of each photo series that is present.

    The series are separate downloads, so their folders may be in different places.
    """

    def is_series(folder: Path) -> bool:
        return folder.name.lower() in SERIES and _has_matching_image(folder, PHOTO_STEM)

    return list(find_folders(path, is_series).values())


def _add_bona_fides(copy: MorphReleaseCopy) -> None:
    """Add the London photos if they are stored beside the morphs, where users often copy them."""
    for folder in subfolders(copy.root):
        if folder.name.lower() in ("raw", "bonafide"):
            copy.add(images_in(folder), species=None, stem_pattern=PHOTO_STEM)
            return
    for folder in _series_folders(copy.root):
        copy.add(images_in(folder), species=None, stem_pattern=PHOTO_STEM)
