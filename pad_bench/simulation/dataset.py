"""Turns aligned portraits into a dataset of simulated attacks, with its images and manifest."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.datasets.manifest import MANIFEST_FILE_NAME
from pad_bench.datasets.manifest_cells import BOX_COLUMNS
from pad_bench.parallel import map_threads
from pad_bench.simulation.attacks import ATTACKS
from pad_bench.simulation.camera import CAMERAS
from pad_bench.simulation.canvas import AlignedPortrait, to_layer
from pad_bench.storage import atomically, digest
from pad_bench.tabular.formulas import escape_formula

MIN_SUBJECTS = 3
"""The number of people that gives each of train, dev and test one subject."""
TEST_SHARE = 0.3
DEV_SHARE = 0.2
NO_SPECIES = ""
"""The species of a bona fide sample, as a manifest's `attack` column has it."""

ManifestRow: TypeAlias = dict[str, object]


def write_dataset(portraits: Sequence[AlignedPortrait], out: Path, seed: int) -> pd.DataFrame:
    """Write a dataset of simulated attacks to the folder `out`, and return its manifest.

    Each portrait gives one bona fide sample in every domain, and one sample of every species.
    """
    split_by_subject = split_subjects({portrait.subject for portrait in portraits}, seed)
    with atomically(out.resolve()) as folder:
        for name in ("bonafide", *ATTACKS):
            (folder / name).mkdir(parents=True)

        def write_samples(index: int) -> list[ManifestRow]:
            portrait = portraits[index]
            return _write_samples(folder, portrait, index, split_by_subject[portrait.subject], seed)

        row_groups = map_threads("Simulating attacks", write_samples, range(len(portraits)))
        return write_manifest(folder, row_groups)


def _write_samples(
    folder: Path, portrait: AlignedPortrait, index: int, split: str, seed: int
) -> list[ManifestRow]:
    """Write all images of the portrait with this index, and return their rows of the manifest."""
    domains = list(CAMERAS)
    species_and_domains = [(NO_SPECIES, domain) for domain in domains]
    # A species moves to the next domain with each portrait, so no domain is typical of it.
    for position, species in enumerate(ATTACKS):
        species_and_domains.append((species, domains[(index + position) % len(domains)]))

    rng = np.random.default_rng([seed, index])
    face = to_layer(portrait.pixels)
    rows: list[ManifestRow] = []
    for species, domain in species_and_domains:
        scene = ATTACKS[species].apply(face, rng) if species else face
        jpeg, box = CAMERAS[domain].capture(scene, rng)
        path = f"{species or 'bonafide'}/{index:05}-{domain}.jpg"
        (folder / path).write_bytes(jpeg)
        rows.append(
            {
                "path": path,
                "label": "attack" if species else "bonafide",
                "attack": species,
                "category": ATTACKS[species].category if species else "",
                "subject": escape_formula(portrait.subject),
                "split": split,
                "domain": domain,
                **dict(zip(BOX_COLUMNS, box, strict=True)),
                "simulated": "yes",
            }
        )
    return rows


def write_manifest(folder: Path, row_groups: Sequence[list[ManifestRow]]) -> pd.DataFrame:
    """Write the rows of all groups as the folder's manifest, and return them as one table."""
    manifest = pd.DataFrame(row for rows in row_groups for row in rows)
    manifest.to_csv(folder / MANIFEST_FILE_NAME, index=False, lineterminator="\n")
    return manifest


def split_subjects(subjects: set[str], seed: int) -> dict[str, str]:
    """Assign each subject to `train`, `dev` or `test` at random, and return the split of each."""
    if len(subjects) < MIN_SUBJECTS:
        raise UserError(
            f"Faces of {len(subjects)} people were found, and three splits need {MIN_SUBJECTS}."
        )
    test_count = round(TEST_SHARE * len(subjects))
    dev_count = round(DEV_SHARE * len(subjects))
    train_count = len(subjects) - test_count - dev_count
    splits = ["test"] * test_count + ["dev"] * dev_count + ["train"] * train_count
    shuffled = sorted(subjects, key=lambda subject: digest([seed, subject]))
    return dict(zip(shuffled, splits, strict=True))
