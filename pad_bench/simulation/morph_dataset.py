"""Writes portraits and their morphs out as a dataset with a manifest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial.distance import cdist

from pad_bench.api import Box, UserError
from pad_bench.datasets.manifest import BOX_COLUMNS, MANIFEST
from pad_bench.parallel import map_threads
from pad_bench.simulation.dataset import split_subjects
from pad_bench.simulation.morphing import Marked, Points, morphs
from pad_bench.storage import atomically
from pad_bench.tabular.formulas import protect

QUALITY = 95
PARTNERS = 2
MIN_SUBJECTS = 8
"""With landmarks. Fewer would leave a split without a pair."""


@dataclass(frozen=True)
class Sitter:
    """A portrait, whose pixels are loaded when needed."""

    subject: str
    load: Callable[[], Image.Image]
    face: Box
    landmarks: Points | None

    def marked(self) -> Marked:
        assert self.landmarks is not None
        return Marked(self.load(), self.landmarks, self.face)


def write_morphs(sitters: Sequence[Sitter], out: Path, seed: int) -> pd.DataFrame:
    """Morph look-alikes within each split. Both classes are saved at one size and quality.

    A portrait without landmarks may come from another photo series, which a detector could tell
    from the morphs' sources. So it is a bona fide sample for training only.
    """
    sources = [sitter for sitter in sitters if sitter.landmarks is not None]
    subjects = {sitter.subject for sitter in sources}
    if len(subjects) < MIN_SUBJECTS:
        raise UserError(
            f"Morphs need landmarks of {MIN_SUBJECTS} people, not {len(subjects)}. "
            "Put a .tem, .pts or .txt file of the same name beside each portrait."
        )
    splits = split_subjects(subjects, seed)
    live = [
        s for s in sitters if s.landmarks is not None or splits.get(s.subject, "train") == "train"
    ]
    shots: list[tuple[Sitter, ...]] = [(sitter,) for sitter in live]
    for split in ("train", "dev", "test"):
        shots += look_alikes([sitter for sitter in sources if splits[sitter.subject] == split])

    def photograph(index: int) -> list[dict[str, object]]:
        first, *second = shots[index]
        images = morphs(first.marked(), second[0].marked()) if second else {"": first.load()}
        rows: list[dict[str, object]] = []
        for species, image in images.items():
            path = f"{species or 'bonafide'}/{index:05}.jpg"
            # From the bare pixels, so that no profile or comment of the source marks one class.
            Image.fromarray(np.asarray(image)).save(folder / path, quality=QUALITY)
            rows.append(
                {
                    "path": path,
                    "label": "morph" if species else "bonafide",
                    "attack": species,
                    "subject": protect(first.subject),
                    "subject2": protect(second[0].subject) if second else "",
                    "split": splits.get(first.subject, "train"),
                    **dict(zip(BOX_COLUMNS, map(round, first.face), strict=True)),
                    "simulated": "yes",
                }
            )
        return rows

    with atomically(out.resolve()) as folder:
        for name in ("bonafide", "full-frame", "spliced", "sharpened"):
            (folder / name).mkdir(parents=True)
        rows = map_threads("Morphing faces", photograph, range(len(shots)))
        manifest = pd.DataFrame(row for shot in rows for row in shot)
        manifest.to_csv(folder / MANIFEST, index=False, lineterminator="\n")
    return manifest


def look_alikes(sitters: Sequence[Sitter]) -> list[tuple[Sitter, Sitter]]:
    """Pair each portrait with the other people's whose faces are nearest as thumbnails."""

    def thumbnail(sitter: Sitter) -> list[int]:
        x, y, width, height = map(round, sitter.face)
        face = sitter.load().crop((x, y, x + width, y + height))
        return list(face.resize((12, 12)).tobytes())

    thumbnails = map_threads("Pairing faces", thumbnail, sitters)
    pairs: dict[frozenset[int], tuple[Sitter, Sitter]] = {}
    for index, sitter in enumerate(sitters):
        nearest = np.argsort(cdist([thumbnails[index]], thumbnails)[0], kind="stable")
        for other in [n for n in nearest if sitters[n].subject != sitter.subject][:PARTNERS]:
            pairs.setdefault(frozenset([index, other]), (sitter, sitters[other]))
    return list(pairs.values())
