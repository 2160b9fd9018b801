"""Reads a user's data from class folders, such as `live/` and `spoof/`, as docs/data.md describes.

`class_tree.py` finds each folder's class and split, `subfolder_roles.py` its species and subject,
and `recordings.py` the files that belong together. This module turns all that into samples.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pad_bench.api import Dataset, Sample, Split, UserError, unknown_name_error
from pad_bench.console import abbreviate
from pad_bench.datasets.attributes import SUBJECT_GUESSED
from pad_bench.datasets.class_tree import CaptureFolder, ClassTree, read_class_tree
from pad_bench.datasets.declarations import Declarations
from pad_bench.datasets.folder_words import as_cell, is_condition, name_parts, words_of
from pad_bench.datasets.frame_folders import check_image_rule
from pad_bench.datasets.manifest import MANIFEST_FILE_NAME, SPLITS
from pad_bench.datasets.paths import composed
from pad_bench.datasets.recordings import find_recordings
from pad_bench.datasets.subfolder_roles import Roles, subfolder_roles
from pad_bench.datasets.subject_names import WORD_OR_NUMBER, subjects_from_names
from pad_bench.tabular.labels import LabelMeanings
from pad_bench.tabular.vocabulary import folded, normalised_name

SUBJECT_RULES = ("auto", "folder", "name", "file", "none")
"""The values of `--subjects`, which says what tells one person's files from another's."""


@dataclass(frozen=True, slots=True)
class Capture:
    """One row of the manifest that a folder stands for. What is unknown is empty."""

    path: str
    """The path from the dataset's folder, spelled as it is on disk."""
    label: str
    attack: str
    split: Split | None
    video: str = ""
    category: str = ""
    subjects: tuple[str, ...] = ()
    subject_guessed: bool = False


def read_class_folders(root: Path, declared: Declarations) -> Dataset:
    """Return a dataset with a sample for each still and video in a folder's class folders.

    Raises `UserError` if a folder of captures has no class, or lacks a split that others have.
    """
    if declared.columns:
        raise UserError(f"--column is for a manifest, and {root} has no {MANIFEST_FILE_NAME}.")
    tree = read_class_tree(root, LabelMeanings(declared.labels))
    _refuse_missing_classes(tree)
    _refuse_missing_splits(tree)
    captures = list_captures(tree)
    folder = root.absolute()
    notes = assumptions(tree, captures)
    if notes:
        notes.append(f"To see or change how {root} is read, use `padbench data manifest`.")
    return Dataset(
        composed(folder.resolve().name),
        [_as_sample(capture, folder) for capture in captures],
        notes=notes,
        unlisted=tree.left_out + tree.other_sensors,
    )


def list_captures(tree: ClassTree, subjects: str = "auto", images: str = "auto") -> list[Capture]:
    """Return the manifest's rows for a folder, under the rules of `--subjects` and `--images`."""
    if subjects not in SUBJECT_RULES:
        raise unknown_name_error("--subjects rule", subjects, SUBJECT_RULES)
    check_image_rule(images)
    roles = subfolder_roles(tree.folders, people_are_folders=subjects == "folder")
    recordings = find_recordings(roles, may_be_frames=images != "photos")
    captures = []
    for folder in tree.folders:
        subject = roles[folder].subject if subjects in ("auto", "folder") else ""
        for path, video in _paths_and_videos(folder, roles[folder], recordings, images):
            capture = Capture(
                path,
                folder.label or "",
                roles[folder].species,
                folder.split,
                video,
                # The label `morph` is a category of its own.
                category=roles[folder].category if folder.label == "attack" else "",
                subjects=(subject,) if subject else (),
            )
            captures.append(capture)
    _refuse_twins(tree.root, captures)
    if subjects == "name":
        captures = _with_subjects_from_names(captures)
    elif subjects == "file":
        captures = [replace(each, subjects=(as_cell(folded(each.path)),)) for each in captures]
    # A file's name may number frames and not people. A morph's folder names only one of two people.
    return [
        replace(each, subject_guessed=True)
        if each.subjects and (subjects != "folder" or each.label == "morph")
        else each
        for each in captures
    ]


def assumptions(tree: ClassTree, captures: Sequence[Capture]) -> list[str]:
    """Return a sentence for each thing that was guessed or left out."""
    notes = []
    if species := sorted({each.attack for each in captures if each.attack}):
        notes.append(f"Taking these folders for attack species: {abbreviate(species, 15)}.")
    elif any(folder.is_attack and folder.below for folder in tree.folders):
        notes.append("No folder below the attacks' class was taken for a species.")
    if people := sorted({each.subjects[0] for each in captures if each.subject_guessed}):
        notes.append(f"Guessing that these names stand for people: {abbreviate(people)}.")
    sizes = Counter(each.video for each in captures if each.video)
    if videos := [name for name, size in sizes.items() if size > 1]:
        notes.append(
            "Keeping the files of each of these on one side of a split, as they may be one "
            f"recording: {abbreviate(videos, 3)}."
        )
    if len({folder.is_attack for folder in tree.folders if folder.label}) == 1:
        kind = "attacks" if any(f.is_attack for f in tree.folders) else "bona fide samples"
        notes.append(f"{tree.root} holds {kind} only.")
    if tree.left_out:
        notes.append(
            "Left out, as they are in no class folder or are not named like a still or a video: "
            f"{abbreviate(tree.left_out)}."
        )
    if tree.other_sensors:
        notes.append(
            "Left out, as they are named like the depth, infrared or thermal twins of colour "
            f"pictures: {abbreviate(tree.other_sensors, 3)}."
        )
    return notes


def _paths_and_videos(
    folder: CaptureFolder, roles: Roles, recordings: dict[str, str], images: str
) -> Iterator[tuple[str, str]]:
    """Yield the path and the recording of each sample in a folder."""
    content = folder.content
    names = content.media
    # The folder of a whole class or species is not one video, whatever the user says of the others.
    if images == "frames" and content.images and roles.own_names:
        recording = recordings.get(content.path_of(content.images[0]))
        yield folder.path, recording or as_cell(folded(folder.path))
        names = content.videos
    for path in map(content.path_of, names):
        yield path, recordings.get(path, "")


def _with_subjects_from_names(captures: Sequence[Capture]) -> list[Capture]:
    """Take the subjects from the files' names.

    Words for a class, a species, a split or a device do not count. A morph shows two people. The
    second is the next word that is another file's subject.
    """
    names = []
    for capture in captures:
        ignored = {*words_of(capture.attack), *SPLITS}
        words = words_of(name_parts(folded(Path(capture.path).stem)).rest)
        names.append(" ".join(w for w in words if w not in ignored and not is_condition(w)))
    first_subjects = [normalised_name(subject) for subject in subjects_from_names(names)]
    people = set(first_subjects)

    named = []
    for capture, name, subject in zip(captures, names, first_subjects, strict=True):
        subjects = [subject] if subject and name else []
        if capture.label == "morph" and subjects:
            others = [w for w in WORD_OR_NUMBER.findall(name) if w in people and w != subject]
            subjects += others[:1]
        named.append(replace(capture, subjects=tuple(subjects)))
    return named


def _as_sample(capture: Capture, folder: Path) -> Sample:
    attributes = {
        "video": capture.video,
        SUBJECT_GUESSED: "yes" if capture.subject_guessed else "",
        "category": "morph" if capture.label == "morph" else capture.category,
    }
    return Sample(
        id=composed(capture.path),
        path=folder / capture.path,
        species=None if capture.label == "bonafide" else capture.attack or "unspecified",
        subjects=capture.subjects,
        split=capture.split,
        attributes={name: value for name, value in attributes.items() if value},
    )


def _refuse_missing_classes(tree: ClassTree) -> None:
    unlabelled = [folder.path or "the folder itself" for folder in tree.folders if not folder.label]
    if len(unlabelled) == len(tree.folders):
        found = f"It has captures in {abbreviate(unlabelled, 3)}."
        if not unlabelled:
            found = "It holds no still and no video. Unpack any archives."
        raise UserError(
            f"{tree.root} holds no class folders such as live/ and spoof/, no {MANIFEST_FILE_NAME} "
            f"and no dataset that padbench knows (see `padbench list datasets`). {found} Give the "
            "folder that holds the class folders, say what their names mean with --label "
            "NAME=bonafide and --label NAME=attack, or write a manifest to fill in with "
            "`padbench data manifest`."
        )
    if unlabelled:
        raise UserError(
            f"{tree.root} has captures that are in no class folder, in {abbreviate(unlabelled, 3)}."
            " Move them into a class folder or out of the data, say what a folder's name means "
            "with --label NAME=attack or --label NAME=bonafide, or write a manifest to edit with "
            "`padbench data manifest`."
        )


def _refuse_missing_splits(tree: ClassTree) -> None:
    without_split = [folder.path for folder in tree.folders if not folder.split]
    if 0 < len(without_split) < len(tree.folders):
        with_split = next(folder.path for folder in tree.folders if folder.split)
        raise UserError(
            f"In {tree.root}, {with_split} is in a split, but no split holds "
            f"{abbreviate(without_split, 3)}. Put every class folder in train/, dev/ or test/, or "
            "write a manifest to edit with `padbench data manifest`."
        )


def _refuse_twins(root: Path, captures: Sequence[Capture]) -> None:
    """Refuse two files that would get one id."""
    for path, count in Counter(composed(each.path) for each in captures).items():
        if count > 1:
            raise UserError(
                f"{root} holds {path} twice, with its accents in two Unicode forms, as copying "
                "to and from a Mac can leave it. Remove one."
            )
