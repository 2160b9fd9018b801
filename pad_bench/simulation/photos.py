"""Turns a folder of portraits into aligned faces, each with its subject."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
from PIL import Image

from pad_bench.api import Pixels, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.console import abbreviate, note
from pad_bench.media.images import UnreadableFile, is_image, read_image
from pad_bench.parallel import map_threads
from pad_bench.preprocessing.faces import Face, find_face
from pad_bench.simulation.canvas import EYE_DISTANCE, MOUTH, ORIGIN, SIZE, Portrait, warp
from pad_bench.simulation.dataset import MIN_SUBJECTS
from pad_bench.storage import file_digest

MAX_PORTRAITS = 10_000
LANDMARKS = np.array([-0.5, 0.5, 0.6j, -0.4 + MOUTH * 1j, 0.4 + MOUTH * 1j])
"""Where MTCNN's five points belong, as U + iV."""


def photo_portraits(folder: Path, rule: str) -> list[Portrait]:
    subjects = find_portraits(folder, rule)
    faces = zip(
        subjects.values(), map_threads("Aligning faces", _aligned, list(subjects)), strict=True
    )
    return [Portrait(subject, face) for subject, face in faces if face is not None]


def find_portraits(folder: Path, rule: str) -> dict[Path, str]:
    """Each distinct image below a folder, with its subject."""
    if not folder.is_dir():
        raise UserError(f"The folder {folder} does not exist. Give --faces a folder of portraits.")
    files = sorted(
        file
        for file in folder.rglob("*")
        if is_image(file) and not any(p.startswith(".") for p in file.relative_to(folder).parts)
    )
    if not 0 < len(files) <= MAX_PORTRAITS:
        raise UserError(f"{folder} holds {len(files):,} images. Give 1 to {MAX_PORTRAITS:,}.")
    files = list({file_digest(file): file for file in files}.values())  # a copy could leak
    subjects = name_subjects([file.relative_to(folder) for file in files], rule)
    people = sorted(set(subjects))
    if len(people) < MIN_SUBJECTS:
        raise UserError(
            f"{folder} seems to show {len(people)} people ({abbreviate(people)}), and three splits "
            f"need {MIN_SUBJECTS}. If each file shows another person, pass --subjects file."
        )
    note(f"{len(files):,} portraits of {len(people):,} subjects: {abbreviate(people)}.")
    return dict(zip(files, subjects, strict=True))


def name_subjects(files: Sequence[Path], rule: str) -> list[str]:
    """Who each relative path shows.

    By `name`, it is the first word or number in which the file names differ: `001` for both
    `001_03.jpg` and `001_08.jpg`. Taking two people for one is harmless. The reverse would leak.
    """
    words = [re.findall(r"[^\W\d_]+|\d+", file.stem.lower()) for file in files]
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))
    rules = {
        "name": [(name[shared:] or name or ["unnamed"])[0] for name in words],
        "folder": [file.parent.as_posix().lower() for file in files],
        "file": [file.with_suffix("").as_posix().lower() for file in files],
    }
    if rule in rules:
        return rules[rule]
    if rule != "auto":
        raise unknown_name_error("--subjects rule", rule, ["auto", *rules])
    names, folders = rules["name"], rules["folder"]
    if len(set(folders)) < MIN_SUBJECTS:
        return names
    if len(set(zip(names, folders, strict=True))) in (len(set(names)), len(set(folders))):
        return min(folders, names, key=lambda subjects: len(set(subjects)))
    raise UserError(
        f"Cannot tell whether {files[0]} shows the person {folders[0]!r} or {names[0]!r}. "
        "Pass --subjects folder or --subjects name."
    )


def read_portrait(file: Path) -> tuple[Image.Image, Face] | None:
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


def _aligned(file: Path) -> Pixels | None:
    if (portrait := read_portrait(file)) is None:
        return None
    image, face = portrait
    # In complex numbers a similarity is a line: photo point = step * canvas point + corner.
    on_canvas = LANDMARKS * EYE_DISTANCE + complex(*ORIGIN)
    step, corner = np.polyfit(on_canvas, face.landmarks @ [1, 1j], 1)
    # An affine warp does not average when it shrinks, so shrink first.
    shrink = max(1, abs(step))
    size = [round(length / shrink) for length in image.size]
    pixels = np.asarray(image.resize((size[0], size[1]), Image.Resampling.LANCZOS))
    padded = Image.fromarray(np.pad(pixels, [(SIZE, SIZE), (SIZE, SIZE), (0, 0)], "edge"))
    step, corner = step / shrink, corner / shrink + complex(SIZE, SIZE)
    return np.asarray(warp(padded, SIZE, step, corner))
