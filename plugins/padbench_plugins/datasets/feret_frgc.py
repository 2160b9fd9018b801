"""The adapters for FERET-Morphs and FRGC-Morphs.

The two datasets have the same layout, so only the names of the enclosing folders tell them apart.
A morph's name joins those of its two sources. A file with another name has no known subject.
"""

import re
from pathlib import Path

from pad_bench.api import Dataset, UserError
from pad_bench.datasets import folders_below, images_in, subfolders
from padbench_plugins.datasets.morphs import ANY_STEM, MorphReleaseCopy
from padbench_plugins.datasets.pairing import Pairing

METHODS = ("facemorpher", "opencv", "stylegan")


class FeretPairing(Pairing):
    """A photo's name has the person, the date and the pose, as in `00137_931230_fb_a`."""

    def sitting(self, photo_name: str) -> str:
        return photo_name.split("_")[1]

    def can_be_live(self, photo_name: str) -> bool:
        return photo_name.split("_")[2] in ("fa", "fb")  # the frontal poses


class FeretMorphs:
    SOURCE = "feret"
    """The face dataset that the morphs were made from."""
    OTHER_SOURCE = "frgc"
    """The source of the other morph dataset that has this layout."""

    PHOTO = r"(\d{5})_\d{6}_[a-z]{2}(?:_[a-z](?![a-z]))?"
    """The pattern of a photo's name. Its group captures the subject's number."""

    PAIRING: type[Pairing] = FeretPairing

    def recognises(self, path: Path) -> bool:
        return any(_is_named_after(self.SOURCE, root, path) for root in _candidate_roots(path))

    def load(self, path: Path) -> Dataset:
        root = self._find_root(path)
        copy = MorphReleaseCopy(f"{self.SOURCE}-morphs", root, path, "morph_opencv/ and raw/")
        folders = _subfolders_by_name(copy.root)
        bona_fide_folder = folders.get("raw") or folders.get("bonafide")
        if not bona_fide_folder:
            raise UserError(
                f"{copy.root} has no raw/ folder. Copy the bona fide photos there from the "
                f"separately licensed {self.SOURCE.upper()} set."
            )
        self._add(copy, bona_fide_folder, None, rf"{self.PHOTO}\D*")
        for method in sorted(folders.keys() & METHODS):
            self._add(copy, folders[method], method, rf"{self.PHOTO}\D+{self.PHOTO}\D*")
        # The releases' counts are unconfirmed, so only an absent method makes a copy incomplete.
        absent: dict[str | None, int] = {method: 1 for method in METHODS if method not in folders}
        return copy.dataset(absent, pairing=self.PAIRING(self.PHOTO))

    def _add(self, copy: MorphReleaseCopy, folder: Path, species: str | None, stem: str) -> None:
        for file in images_in(folder):
            names_its_subjects = re.fullmatch(stem, file.stem.lower())
            copy.add([file], species, stem if names_its_subjects else ANY_STEM, self.SOURCE)

    def _find_root(self, path: Path) -> Path | None:
        """Return a root that is named after this dataset, or else one not named after the other."""
        roots = _candidate_roots(path)
        for root in roots:
            if _is_named_after(self.SOURCE, root, path):
                return root
        for root in roots:
            if not _is_named_after(self.OTHER_SOURCE, root, path):
                return root
        return None


class FrgcMorphs(FeretMorphs):
    SOURCE = "frgc"
    OTHER_SOURCE = "feret"
    PHOTO = r"(\d{5})d\d+"
    PAIRING = Pairing  # the names have no date


def _subfolders_by_name(root: Path) -> dict[str, Path]:
    """Return the subfolders by their lower-case names, without the prefix `morph_`."""
    return {folder.name.lower().removeprefix("morph_"): folder for folder in subfolders(root)}


def _candidate_roots(path: Path) -> list[Path]:
    """Return the folders that have a subfolder for at least one of the morphing methods."""
    return [
        folder for folder in folders_below(path) if _subfolders_by_name(folder).keys() & METHODS
    ]


def _is_named_after(source: str, root: Path, given_path: Path) -> bool:
    """Return True if `source` occurs in the name of `root` or of its parent.

    A parent above the path that the user gave does not count.
    """
    names = [given_path.absolute().name, *root.relative_to(given_path).parts]
    return any(source in name.lower() for name in names[-2:])
