"""Finds the class and the split of each folder of captures, from the folders on its path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Split, UserError
from pad_bench.console import abbreviate, printable
from pad_bench.datasets.folder_words import words_of
from pad_bench.datasets.label_species import final_species
from pad_bench.datasets.manifest import MANIFEST_FILE_NAME, SPLITS
from pad_bench.datasets.media_files import FolderContent, list_media
from pad_bench.datasets.other_sensors import without_other_sensors
from pad_bench.tabular.labels import LabelMeanings
from pad_bench.tabular.vocabulary import (
    IS_ATTACK,
    UNSPECIFIED,
    BadCell,
    as_keyword,
    folded,
    label_keyword,
)


@dataclass(frozen=True, eq=False)
class CaptureFolder:
    """A folder that directly holds stills or videos. The names in its fields are in lower case."""

    content: FolderContent
    split: Split | None
    label: str | None
    """`bonafide`, `attack` or `morph`, or None if no folder on its path names a class."""
    class_name: str
    """The name of the folder that gave the label."""
    label_species: str
    """The species that a declared label such as `print` or -2 names. It may be empty."""
    above: tuple[str, ...]
    """The folders between the dataset's own and the class folder, other than a split's."""
    below: tuple[str, ...]
    """The folders below the class folder down to this one, other than a split's."""

    @property
    def is_attack(self) -> bool:
        return self.label in ("attack", "morph")

    @property
    def path(self) -> str:
        return "/".join(self.content.parts)


class ClassTree(NamedTuple):
    """All captures below a folder of the user's own."""

    root: Path
    folders: list[CaptureFolder]
    left_out: list[str]
    """The pictures that lie beside the class folders, and all files of an unknown type."""
    other_sensors: list[str]
    """The depth, infrared and thermal pictures, which are left out too."""


def read_class_tree(root: Path, labels: LabelMeanings) -> ClassTree:
    """List a folder's captures, and refuse a path that names both classes or two splits."""
    contents = list_media(root)
    _refuse_other_manifests(root, contents)
    contents, other_sensors = without_other_sensors(contents)
    with_media = [content for content in contents if content.media]
    _refuse_unlistable_names(root, with_media)
    folders = [_placed(root, content, labels) for content in with_media]
    _refuse_labels_at_two_depths(root, folders)
    folders = _with_species_from_labels(root, folders, labels)

    labelled = [folder for folder in folders if folder.label]
    wrapper = _common_start([folder.above for folder in labelled or folders])
    holders = {f.content.parts[:depth] for f in labelled for depth in range(len(f.content.parts))}
    kept = []
    left_out: list[str] = []
    for folder in folders:
        # A picture beside the class folders is a preview or a plot, and not a third class.
        is_beside_classes = folder.content.parts in holders and len(folder.above) <= len(wrapper)
        if not folder.label and is_beside_classes:
            left_out += map(folder.content.path_of, folder.content.media)
        elif folder.above[: len(wrapper)] == wrapper:
            kept.append(_with_split_from_words(replace(folder, above=folder.above[len(wrapper) :])))
        else:
            kept.append(folder)
    # With nothing to test on, `train` is only the name of a folder around the whole dataset.
    if all(folder.split == "train" for folder in kept):
        kept = [replace(folder, split=None) for folder in kept]
    for content in contents:
        left_out += map(content.path_of, content.others)
    return ClassTree(root, kept, left_out, other_sensors)


def _label_of(name: str, labels: LabelMeanings) -> str | None:
    """Return the standard label that a folder's name stands for. A label may be in the plural."""
    keyword = label_keyword(name)
    if keyword not in labels.is_attack and keyword.removesuffix("s") in IS_ATTACK:
        keyword = keyword.removesuffix("s")
    if keyword not in labels.is_attack:
        return None
    if not labels.is_attack[keyword]:
        return "bonafide"
    return "morph" if labels.is_morph(keyword) else "attack"


def _names_on_path(content: FolderContent, labels: LabelMeanings) -> Iterator[str]:
    """Yield the folders' names in lower case, with `training_real` as `training` and `real`."""
    for name in map(folded, content.parts):
        words = words_of(name)
        others = [word for word in words if word not in SPLITS]
        is_split_and_class = (
            len(words) == 2 and len(others) == 1 and others[0].removesuffix("s") in IS_ATTACK
        )
        if is_split_and_class and not labels.is_label(name):
            yield from words
        else:
            yield name


def _placed(root: Path, content: FolderContent, labels: LabelMeanings) -> CaptureFolder:
    """Sort the folders on one path into a split, a class, and those above and below the class."""
    splits: set[Split] = set()
    label, class_name = None, ""
    above: list[str] = []
    below: list[str] = []
    for name in _names_on_path(content, labels):
        if not label and (label := _label_of(name, labels)):
            class_name = name
        elif as_keyword(name) in SPLITS:
            splits.add(SPLITS[as_keyword(name)])
        else:
            (below if label else above).append(name)

    folder = root.joinpath(*content.parts)
    if len(splits) > 1:
        raise UserError(
            f"The path {folder} names the splits {' and '.join(sorted(splits))}. Put the folders "
            "of the splits side by side."
        )
    # Below the class, a declared label such as 1 is more likely to number a person.
    for name in below:
        inner_label = _label_of(name, LabelMeanings())
        if inner_label and (inner_label == "bonafide") != (label == "bonafide"):
            raise UserError(
                f"The path {folder} names both classes, as {class_name} and {name}. Rename one, or "
                "give the folder that directly holds the class folders."
            )
    split = next(iter(splits), None)
    return CaptureFolder(content, split, label, class_name, "", tuple(above), tuple(below))


def _with_species_from_labels(
    root: Path, folders: Sequence[CaptureFolder], labels: LabelMeanings
) -> list[CaptureFolder]:
    """Give each declared class the species that it would have as the label in a manifest."""
    species = {}
    for name in dict.fromkeys(folder.class_name for folder in folders if folder.label):
        try:
            # A standard label may be in the plural here, and then is no label of a manifest.
            species[name] = labels.species(name, "", "") if labels.is_label(name) else None
        except BadCell as error:
            raise UserError(f"In {root}, {error}") from None
    attacks = [species[folder.class_name] or UNSPECIFIED for folder in folders if folder.is_attack]
    final = final_species(labels, attacks)
    named = []
    for folder in folders:
        name = final.get(species.get(folder.class_name) or "", UNSPECIFIED)
        named.append(folder if name == UNSPECIFIED else replace(folder, label_species=name))
    return named


def _with_split_from_words(folder: CaptureFolder) -> CaptureFolder:
    """Take a folder such as `train_set` or `lcc_fasd_evaluation` above the class for a split."""
    if folder.split:
        return folder
    for name in folder.above:
        splits = {SPLITS[word] for word in words_of(name) if word in SPLITS}
        if len(splits) == 1:
            # If no folder gave a label, the rest of this name may be all that tells the class.
            others = tuple(other for other in folder.above if other != name or not folder.label)
            return replace(folder, split=splits.pop(), above=others)
    return folder


def _common_start(paths: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the folders with which all paths begin, such as those that unpacking has added."""
    common = []
    for names in zip(*paths, strict=False):
        if len(set(names)) > 1:
            break
        common.append(names[0])
    return tuple(common)


def _refuse_other_manifests(root: Path, contents: Sequence[FolderContent]) -> None:
    """Refuse to pass over a manifest, which may correct labels or say that files are simulated."""
    for content in contents:
        for name in content.side_cars:
            if name.lower() == MANIFEST_FILE_NAME and content.path_of(name) != MANIFEST_FILE_NAME:
                raise UserError(
                    f"{root} holds no {MANIFEST_FILE_NAME} of its own, but it holds "
                    f"{content.path_of(name)}. Give that file, or remove it to have the class "
                    "folders read."
                )


def _refuse_unlistable_names(root: Path, contents: Sequence[FolderContent]) -> None:
    """Refuse a name that could not be written in a manifest or a score file, and read back."""
    for content in contents:
        for path in map(content.path_of, content.media):
            if printable(path) != path or "\\" in path or "\n" in path:
                raise UserError(
                    f"The name {path!a} in {root} has a backslash, a control character or bytes "
                    "that are not UTF-8. Rename it."
                )


def _refuse_labels_at_two_depths(root: Path, folders: Sequence[CaptureFolder]) -> None:
    """Refuse `1/0/` beside `2/0/`, where the person 1 would be taken for the label 1."""
    path_by_depth = {
        len(folder.above): folder.path
        for folder in folders
        if label_keyword(folder.class_name).isdecimal()
    }
    if len(path_by_depth) > 1:
        raise UserError(
            f"In {root}, the numbers that --label declares are at different depths, as in "
            f"{abbreviate(list(path_by_depth.values()), 2, ' and ')}, so some may number people. "
            "Rename the class folders to live and spoof."
        )
