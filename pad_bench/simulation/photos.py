"""Reads a folder of portraits, works out whom each one shows, and aligns the faces."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from pad_bench.api import Pixels, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.console import abbreviate, note
from pad_bench.datasets.subject_names import subjects_from_names
from pad_bench.media.images import UnreadableFile, is_image
from pad_bench.media.stills import read_image
from pad_bench.parallel import map_threads
from pad_bench.preprocessing.faces import find_face
from pad_bench.preprocessing.mtcnn import Face
from pad_bench.simulation.canvas import (
    CANVAS_SIZE,
    EYE_DISTANCE,
    MOUTH_V,
    ORIGIN,
    AlignedPortrait,
    cut_square,
)
from pad_bench.simulation.dataset import MIN_SUBJECTS
from pad_bench.storage import file_digest

MAX_PORTRAITS = 10_000
ALIGNED_LANDMARKS = np.array([-0.5, 0.5, 0.6j, -0.4 + MOUTH_V * 1j, 0.4 + MOUTH_V * 1j])
"""The canvas positions (u + iv) of MTCNN's points: the eyes, the nose and the mouth's corners."""


def photo_portraits(folder: Path, rule: str) -> list[AlignedPortrait]:
    """Return each portrait in a folder that shows a face, aligned to the canvas.

    `rule` is the value of `--subjects`, which says how to find each portrait's subject.
    """
    subjects = find_portraits(folder, rule)
    faces = map_threads("Aligning faces", _read_aligned_face, list(subjects))
    return [
        AlignedPortrait(subject, pixels)
        for subject, pixels in zip(subjects.values(), faces, strict=True)
        if pixels is not None
    ]


def find_portraits(folder: Path, rule: str) -> dict[Path, str]:
    """Return the subject of each image in or below a folder, skipping hidden files and copies."""
    if not folder.is_dir():
        raise UserError(f"The folder {folder} does not exist. Give --faces a folder of portraits.")
    files = sorted(
        file
        for file in folder.rglob("*")
        if is_image(file) and not _is_hidden(file.relative_to(folder))
    )
    if not 0 < len(files) <= MAX_PORTRAITS:
        raise UserError(f"{folder} holds {len(files):,} images. Give 1 to {MAX_PORTRAITS:,}.")

    # A copy under another name could count as another person, and leak into another split.
    file_by_content = {file_digest(file): file for file in files}
    files = list(file_by_content.values())

    subjects = name_subjects([file.relative_to(folder) for file in files], rule)
    people = sorted(set(subjects))
    if len(people) < MIN_SUBJECTS:
        raise UserError(
            f"{folder} seems to show {len(people)} people ({abbreviate(people)}), and three splits "
            f"need {MIN_SUBJECTS}. If each file shows another person, pass --subjects file."
        )
    note(f"{len(files):,} portraits of {len(people):,} subjects: {abbreviate(people)}.")
    return dict(zip(files, subjects, strict=True))


def _is_hidden(relative_path: Path) -> bool:
    return any(part.startswith(".") for part in relative_path.parts)


def name_subjects(files: Sequence[Path], rule: str) -> list[str]:
    """Return the subject of each relative path, by the rule `name`, `folder`, `file` or `auto`.

    `auto` takes `name` or `folder`, whichever gives fewer subjects. Treating two people as one is
    harmless, but treating one person as two could put them on both sides of a split.
    """
    subjects_by_rule = {
        "name": subjects_from_names([file.stem for file in files]),
        "folder": [file.parent.as_posix().lower() for file in files],
        "file": [file.with_suffix("").as_posix().lower() for file in files],
    }
    if rule in subjects_by_rule:
        return subjects_by_rule[rule]
    if rule != "auto":
        raise unknown_name_error("--subjects rule", rule, ["auto", *subjects_by_rule])

    names = subjects_by_rule["name"]
    folders = subjects_by_rule["folder"]
    if len(set(folders)) < MIN_SUBJECTS:
        return names
    combinations = set(zip(names, folders, strict=True))
    each_name_is_in_one_folder = len(combinations) == len(set(names))
    each_folder_has_one_name = len(combinations) == len(set(folders))
    if each_name_is_in_one_folder:
        return folders
    if each_folder_has_one_name:
        return names
    raise UserError(
        f"Cannot tell whether {files[0]} shows the person {folders[0]!r} or {names[0]!r}. "
        "Pass --subjects folder or --subjects name."
    )


def read_portrait(file: Path) -> tuple[Image.Image, Face] | None:
    """Return an image and its face. If it is unreadable or has no face, say so and return None."""
    try:
        image = read_image(file)
    except UnreadableFile as error:
        note(f"Left out {file}: {error}.")
        return None
    face = find_face(image)
    if face is None:
        note(f"Left out {file}: no face was found.")
        return None
    return image, face


def _read_aligned_face(file: Path) -> Pixels | None:
    """Return a photo rotated, scaled and shifted onto the canvas, or None if it is unusable."""
    image_and_face = read_portrait(file)
    if image_and_face is None:
        return None
    image, face = image_and_face

    # With complex points, fitting a line fits a rotation, a scaling and a shift:
    # point in the photo = scale * point on the canvas + offset.
    canvas_points = ALIGNED_LANDMARKS * EYE_DISTANCE + complex(*ORIGIN)
    photo_points = face.landmarks @ [1, 1j]
    scale, offset = np.polyfit(canvas_points, photo_points, 1)

    # An affine warp does not average pixels when it shrinks an image, so shrink the photo first.
    shrink = max(1, abs(scale))
    smaller_size = (round(image.width / shrink), round(image.height / shrink))
    pixels = np.asarray(image.resize(smaller_size, Image.Resampling.LANCZOS))

    # Where the canvas reaches beyond the photo, it shows the photo's edge instead of black.
    margin = CANVAS_SIZE
    padded = Image.fromarray(np.pad(pixels, [(margin, margin), (margin, margin), (0, 0)], "edge"))
    padded_offset = offset / shrink + complex(margin, margin)
    return np.asarray(cut_square(padded, CANVAS_SIZE, scale / shrink, padded_offset))
