"""Turns portraits into a dataset of simulated morphs, with its images and manifest."""

from collections import defaultdict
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
from pad_bench.datasets.manifest_pairs import (
    LIVE_BOX_COLUMNS,
    LIVE_PHOTO,
    NO_LIVE_PHOTO,
    SOURCE_COLUMNS,
)
from pad_bench.parallel import map_threads
from pad_bench.simulation.dataset import NO_SPECIES, ManifestRow, split_subjects, write_manifest
from pad_bench.simulation.morphing import LandmarkedImage, Points, morphs
from pad_bench.storage import atomically
from pad_bench.tabular.formulas import escape_formula

JPEG_QUALITY = 95
PARTNERS_PER_PORTRAIT = 2
MAX_LIVE_PHOTOS = 10
"""A document meets up to this many photos of each person in it."""
THUMBNAIL_SIZE = (12, 12)
"""The size at which faces are compared to find look-alikes, in pixels."""
MIN_SUBJECTS = 8
"""The number of people who must have landmarks. Fewer would leave a split without a pair."""


@dataclass(frozen=True, eq=False)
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


def write_morphs(
    portraits: Sequence[SourcePortrait],
    out: Path,
    seed: int,
    live_only: Sequence[SourcePortrait] = (),
) -> pd.DataFrame:
    """Write a dataset of simulated morphs to the folder `out`, and return its manifest.

    Look-alikes are morphed within each split. A morph has the size of its first portrait, and both
    classes are saved at the same JPEG quality.

    A portrait without landmarks may come from another photo series, which a detector could tell
    apart from the morphs' sources. So it is a bona fide sample for training only.

    A person's other portraits, and those in `live_only`, are the live photos of their documents.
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
        folder.mkdir()

        live_photos = _LivePhotos(to_write, [*portraits, *live_only])
        live_photos.write(folder)

        def write_samples(index: int) -> list[ManifestRow]:
            contributors = to_write[index]
            split = split_by_subject[contributors.first.subject]
            rows = _write_samples(folder, contributors, index, split)
            return live_photos.paired_rows(rows, contributors) if live_photos.files else rows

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
        path = _file_name(species or "bonafide", index)
        _save(image, folder / path)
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


def _file_name(folder: str, index: int) -> str:
    return f"{folder}/{index:05}.jpg"


def _save(image: Image.Image, file: Path) -> None:
    """Save only the pixels. The source's colour profile or comment could mark one class."""
    file.parent.mkdir(exist_ok=True)
    Image.fromarray(np.asarray(image)).save(file, quality=JPEG_QUALITY)


class _LivePhotos:
    """Gives a portrait that can be morphed, and each of its morphs, the same live photos."""

    def __init__(
        self, documents: Sequence[_Contributors], photos: Sequence[SourcePortrait]
    ) -> None:
        photos_by_subject = defaultdict(list)
        for photo in photos:
            photos_by_subject[photo.subject].append(photo)

        self._bona_fide_files: dict[SourcePortrait, str] = {}
        self._meets: dict[SourcePortrait, list[SourcePortrait]] = defaultdict(list)
        for index, (portrait, second) in enumerate(documents):
            if second is None and portrait.landmarks is not None:
                self._bona_fide_files[portrait] = _file_name("bonafide", index)
                others = [p for p in photos_by_subject[portrait.subject] if p is not portrait]
                self._meets[portrait] = others[:MAX_LIVE_PHOTOS]

        used = dict.fromkeys(photo for photos in self._meets.values() for photo in photos)
        self.files = {photo: _file_name("live-photos", i) for i, photo in enumerate(used)}

    def write(self, folder: Path) -> None:
        def save(photo: SourcePortrait) -> None:
            _save(photo.load(), folder / self.files[photo])

        map_threads("Saving live photos", save, list(self.files))

    def paired_rows(
        self, rows: list[ManifestRow], contributors: _Contributors
    ) -> list[ManifestRow]:
        """Repeat each document's row for each live photo that it meets."""
        first, second = contributors
        cells = self._cells(first, role="")
        if second:
            files = self._bona_fide_files[first], self._bona_fide_files[second]
            sources = dict(zip(SOURCE_COLUMNS, files, strict=True))
            cells = self._cells(first, "accomplice") + self._cells(second, "criminal")
            cells = [each | sources for each in cells]
        return [row | each for row in rows for each in cells or [{LIVE_PHOTO: NO_LIVE_PHOTO}]]

    def _cells(self, portrait: SourcePortrait, role: str) -> list[ManifestRow]:
        return [
            {
                LIVE_PHOTO: self.files[photo],
                "role": role,
                # As text, so that the rows without a box do not turn these numbers into floats.
                **{
                    column: str(round(value))
                    for column, value in zip(LIVE_BOX_COLUMNS, photo.face, strict=True)
                },
                "same_sitting": "yes",  # nothing says that they are not
            }
            for photo in self._meets.get(portrait, [])
        ]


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
