"""Turns a folder of portraits with landmark files into sitters for morphs."""

import re
from functools import partial
from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np

from pad_bench.api import UserError
from pad_bench.media.images import read_image
from pad_bench.parallel import map_threads
from pad_bench.simulation.morph_dataset import Sitter
from pad_bench.simulation.morphing import Points
from pad_bench.simulation.photos import find_portraits, read_portrait
from pad_bench.tabular.csv_reader import text_lines

SUFFIXES = (".tem", ".pts", ".txt")
MIN_POINTS, MAX_POINTS = 20, 2000
NUMBER = r"([+-]?\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)"


def photo_sitters(folder: Path, rule: str) -> list[Sitter]:
    subjects = find_portraits(folder, rule)
    beside = {
        f.with_suffix(""): f for f in sorted(folder.rglob("*")) if f.suffix.lower() in SUFFIXES
    }
    files = {
        file: beside[file.with_suffix("")] for file in subjects if file.with_suffix("") in beside
    }
    landmarks = {portrait: read_landmarks(file) for portrait, file in files.items()}
    if len(counts := {len(points): files[portrait] for portrait, points in landmarks.items()}) > 1:
        found = " and ".join(f"{file} has {count}" for count, file in counts.items())
        raise UserError(f"All portraits need the same landmarks, but {found}.")

    def sitter(file: Path) -> Sitter | None:
        if (portrait := read_portrait(file)) is None:
            return None
        box, points = portrait[1].box, landmarks.get(file)
        if points is not None:
            centre = complex(box.x + box.width / 2, box.y + box.height / 2)
            if (
                abs(points.mean() - centre) > box.width / 2
                or not 0.15 < points.std() / box.width < 1
            ):
                raise UserError(
                    f"The points in {files[file]} are not on the face. Give them in pixels."
                )
        return Sitter(subjects[file], partial(read_image, file), box, points)

    return list(filter(None, map_threads("Finding faces", sitter, list(subjects))))


def read_landmarks(file: Path) -> Points:
    """The first run of `x y` lines. That skips a count or header, and a template's line list."""
    with text_lines(file) as lines:
        pairs = (re.fullmatch(rf"{NUMBER}[\s,;]+{NUMBER}", s) for s in map(str.strip, lines) if s)
        run = takewhile(bool, dropwhile(lambda pair: not pair, pairs))
        points = np.array([complex(float(pair[1]), float(pair[2])) for pair in run if pair])
    if not MIN_POINTS <= len(points) <= MAX_POINTS:
        raise UserError(
            f"{file} starts with {len(points)} points, and morphs need {MIN_POINTS} to "
            f"{MAX_POINTS:,}. Write one 'x y' on each line, with decimal points."
        )
    return points
