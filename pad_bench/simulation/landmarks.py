"""Reads a folder of portraits and their landmark files, as the input for simulated morphs."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from pad_bench.api import Box, UserError
from pad_bench.media.stills import read_image
from pad_bench.parallel import map_threads
from pad_bench.simulation.morph_dataset import SourcePortrait
from pad_bench.simulation.morphing import Points
from pad_bench.simulation.photos import find_portraits, read_portrait
from pad_bench.tabular.csv_reader import text_lines

LANDMARK_SUFFIXES = (".tem", ".pts", ".txt")
MIN_POINTS = 20
MAX_POINTS = 2000
MIN_SPREAD, MAX_SPREAD = 0.15, 1
"""The range of a plausible standard deviation of the landmarks, in widths of the face box."""
_NUMBER = r"([+-]?\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)"
POINT_LINE = re.compile(rf"{_NUMBER}[\s,;]+{_NUMBER}")


def photo_source_portraits(folder: Path, rule: str) -> list[SourcePortrait]:
    """Return each portrait in a folder that shows a face, with its landmarks if it has any.

    `rule` is the value of `--subjects`, which says how to find each portrait's subject.
    """
    subjects = find_portraits(folder, rule)
    landmark_files = _find_landmark_files(folder, subjects)
    landmarks = {photo: read_landmarks(file) for photo, file in landmark_files.items()}

    file_by_count = {len(points): landmark_files[photo] for photo, points in landmarks.items()}
    if len(file_by_count) > 1:
        counts = " and ".join(f"{file} has {count}" for count, file in file_by_count.items())
        raise UserError(f"All portraits need the same landmarks, but {counts}.")

    def source_portrait(photo: Path) -> SourcePortrait | None:
        image_and_face = read_portrait(photo)
        if image_and_face is None:
            return None
        _, face = image_and_face
        points = landmarks.get(photo)
        if points is not None and not _are_on_face(points, face.box):
            raise UserError(
                f"The points in {landmark_files[photo]} are not on the face. Give them in pixels."
            )
        return SourcePortrait(subjects[photo], partial(read_image, photo), face.box, points)

    portraits = map_threads("Finding faces", source_portrait, list(subjects))
    return [portrait for portrait in portraits if portrait is not None]


def _find_landmark_files(folder: Path, photos: Iterable[Path]) -> dict[Path, Path]:
    """Return the landmark file of each photo that has one of the same name beside it."""
    file_by_stem = {
        file.with_suffix(""): file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in LANDMARK_SUFFIXES
    }
    landmark_files = {}
    for photo in photos:
        if file := file_by_stem.get(photo.with_suffix("")):
            landmark_files[photo] = file
    return landmark_files


def _are_on_face(points: Points, box: Box) -> bool:
    """Return whether the landmarks have about the position and the size of the face box."""
    centre = complex(box.x + box.width / 2, box.y + box.height / 2)
    if abs(points.mean() - centre) > box.width / 2:
        return False
    return bool(MIN_SPREAD < points.std() / box.width < MAX_SPREAD)


def read_landmarks(file: Path) -> Points:
    """Return the points in a file's first block of `x y` lines.

    That skips a count or a header above the points, and the list of connecting lines that a
    WebMorph template has below them. Empty lines do not end the block.
    """
    points = []
    with text_lines(file) as lines:
        for line in map(str.strip, lines):
            if match := POINT_LINE.fullmatch(line):
                points.append(complex(float(match[1]), float(match[2])))
            elif line and points:
                break
    if not MIN_POINTS <= len(points) <= MAX_POINTS:
        raise UserError(
            f"{file} starts with {len(points)} points, and morphs need {MIN_POINTS} to "
            f"{MAX_POINTS:,}. Write one 'x y' on each line, with decimal points."
        )
    return np.array(points)
