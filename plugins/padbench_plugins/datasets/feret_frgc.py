"""FERET-Morphs and FRGC-Morphs. Their file names are not known, so they name no subjects."""

from pathlib import Path

from pad_bench.api import Dataset, UserError
from pad_bench.datasets import folders_below, images_in, subfolders
from padbench_plugins.datasets.morphs import Collector

METHODS = ("facemorpher", "opencv", "stylegan")


class FeretMorphs:
    SOURCE, OTHER = "feret", "frgc"

    def recognises(self, path: Path) -> bool:
        """Both sets have the same folders, so only the name of one above them tells."""
        return any(self.SOURCE in _names(root, path) for root in _roots(path))

    def load(self, path: Path) -> Dataset:
        roots = [root for root in _roots(path) if self.OTHER not in _names(root, path)]
        named = [root for root in _roots(path) if self.SOURCE in _names(root, path)]
        root = next(iter(named or roots), None)
        found = Collector(f"{self.SOURCE}-morphs", root, path, "morph_opencv/ and raw/")
        folders = _by_method(found.root)
        if not (live := folders.get("raw") or folders.get("bonafide")):
            raise UserError(
                f"{found.root} has no raw/ folder. Copy the bona fide photos there from the "
                f"separately licensed {self.SOURCE.upper()} set."
            )
        found.add(images_in(live), None)
        for method in folders.keys() & METHODS:
            found.add(images_in(folders[method]), method)
        # The releases' counts are unconfirmed, so only an absent method makes a copy incomplete.
        return found.dataset({method: 1 for method in METHODS if method not in folders})


class FrgcMorphs(FeretMorphs):
    SOURCE, OTHER = "frgc", "feret"


def _by_method(root: Path) -> dict[str, Path]:
    return {folder.name.lower().removeprefix("morph_"): folder for folder in subfolders(root)}


def _roots(path: Path) -> list[Path]:
    return [folder for folder in folders_below(path) if _by_method(folder).keys() & METHODS]


def _names(root: Path, given: Path) -> str:
    """The root's own name and its parent's, but none from above the folder that was given."""
    return "/".join([given.absolute().name, *root.relative_to(given).parts][-2:]).lower()
