"""Turns portraits into a dataset of simulated morphs, with its images and manifest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads each of its slow subpackages on first use
from PIL import Image

from pad_bench.api import Box, UserError
from pad_bench.datasets.manifest_cells import BOX_COLUMNS
from pad_bench.parallel import map_threads
from pad_bench.simulation.dataset import NO_SPECIES, ManifestRow, split_subjects, write_manifest
from pad_bench.simulation.morphing import LandmarkedImage, Points, morphs
from pad_bench.storage import atomically
from pad_bench.tabular.formulas import escape_formula

JPEG_QUALITY = 95
PARTNERS_PER_PORTRAIT = 2
THUMBNAIL_SIZE = (12, 12)
"""The size at which faces are compared to find look-alikes, in pixels."""
MIN_SUBJECTS = 8
"""The number of people who must have landmarks. Fewer would leave a split without a pair."""


@dataclass(frozen=True)
class SourcePortrait:
    """A portrait that a morph dataset is made from. Its pixels are loaded only when needed."""

    subject: str
    load: Callable[[], Image.Image]
    face: Box
    landmarks: Points | None
    """The face's landmarks, or None if they are unknown and the portrait cannot be morphed."""

    def marked(self) -> LandmarkedImage:
        """Load the image, and return it with its landmarks. The portrait must have landmarks."""
        assert self.landmarks is not None
        return LandmarkedImage(self.load(), self.landmarks, self.face)


class _Contributors(NamedTuple):
    """The two portraits of a morph, or the one portrait of a bona fide sample."""

    first: SourcePortrait
    second: SourcePortrait | None = None


def write_morphs(portraits: Sequence[SourcePortrait], out: Path, seed: int) -> pd.DataFrame:
    """Write a dataset of simulated morphs to the folder `out`, and return its manifest.

    Look-alikes are morphed within each split. A morph has the size of its first portrait, and both
    classes are saved at the same JPEG quality.

    A portrait without landmarks may come from another photo series, which a detector could tell
    apart from the morphs' sources. So it is a bona fide sample for training only.
    """
    morphable = [portrait for portrait in portraits if portrait.landmarks is not None]
    subjects = {portrait.subject for portrait in morphable}
    if len(subjects) < MIN_SUBJECTS:
        raise UserError(
            f"Morphs need landmarks of {MIN_SUBJECTS} people, not {len(subjects)}. "
            "Put a .tem, .pts or .txt file of the same name beside each portrait."
        )
    split_by_subject = {portrait.subject: "train" for portrait in portraits}
    split_by_subject |= split_subjects(subjects, seed)

    to_write = [
        _Contributors(portrait)
        for portrait in portraits
        if portrait.landmarks is not None or split_by_subject[portrait.subject] == "train"
    ]
    for split in ("train", "dev", "test"):
        to_write += _pair_look_alikes(
            [portrait for portrait in morphable if split_by_subject[portrait.subject] == split]
        )

    with atomically(out.resolve()) as folder:
        for name in ("bonafide", "full-frame", "spliced", "sharpened"):
            (folder / name).mkdir(parents=True)

        def write_samples(index: int) -> list[ManifestRow]:
            contributors = to_write[index]
            split = split_by_subject[contributors.first.subject]
            return _write_samples(folder, contributors, index, split)

        row_groups = map_threads("Morphing faces", write_samples, range(len(to_write)))
        return write_manifest(folder, row_groups)


def _write_samples(
    folder: Path, contributors: _Contributors, index: int, split: str
) -> list[ManifestRow]:
    """Write the morphs of two contributors, or a bona fide image if there is only one.

    Returns their rows of the manifest.
    """
    first, second = contributors
    if second is None:
        image_by_species = {NO_SPECIES: first.load()}
    else:
        image_by_species = morphs(first.marked(), second.marked())

    rows: list[ManifestRow] = []
    for species, image in image_by_species.items():
        path = f"{species or 'bonafide'}/{index:05}.jpg"
        # Only the pixels are saved. The source's colour profile or comment could mark one class.
        Image.fromarray(np.asarray(image)).save(folder / path, quality=JPEG_QUALITY)
        rows.append(
            {
                "path": path,
                "label": "morph" if species else "bonafide",
                "attack": species,
                "subject": escape_formula(first.subject),
                "subject2": escape_formula(second.subject) if second else "",
                "split": split,
                **dict(zip(BOX_COLUMNS, map(round, first.face), strict=True)),
                "simulated": "yes",
            }
        )
    return rows


def _pair_look_alikes(portraits: Sequence[SourcePortrait]) -> list[_Contributors]:
    """Pair each portrait with the most similar portraits of other people. No pair occurs twice."""
    thumbnails = map_threads("Pairing faces", _face_thumbnail, portraits)
    pairs: dict[frozenset[int], _Contributors] = {}
    for index, portrait in enumerate(portraits):
        distances = scipy.spatial.distance.cdist([thumbnails[index]], thumbnails)[0]
        nearest_first = np.argsort(distances, kind="stable")
        others = [other for other in nearest_first if portraits[other].subject != portrait.subject]
        for other in others[:PARTNERS_PER_PORTRAIT]:
            pairs.setdefault(frozenset([index, other]), _Contributors(portrait, portraits[other]))
    return list(pairs.values())


def _face_thumbnail(portrait: SourcePortrait) -> list[int]:
    """Return the RGB values of a tiny copy of the face, as a flat list."""
    x, y, width, height = map(round, portrait.face)
    face = portrait.load().crop((x, y, x + width, y + height))
    return list(face.resize(THUMBNAIL_SIZE).tobytes())
