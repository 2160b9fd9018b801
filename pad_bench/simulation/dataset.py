"""Writes portraits out as a dataset with a manifest."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.datasets.manifest import BOX_COLUMNS, MANIFEST
from pad_bench.parallel import map_threads
from pad_bench.simulation.attacks import ATTACKS
from pad_bench.simulation.camera import CAMERAS
from pad_bench.simulation.canvas import Portrait, to_layer
from pad_bench.storage import atomically, digest
from pad_bench.tabular.formulas import protect

MIN_SUBJECTS = 3
TEST_SHARE, DEV_SHARE = 0.3, 0.2


def write_dataset(portraits: Sequence[Portrait], out: Path, seed: int) -> pd.DataFrame:
    """Each portrait gives a bona fide sample in every domain, and each attack in one of them."""
    splits = split_subjects({portrait.subject for portrait in portraits}, seed)
    domains = list(CAMERAS)

    def photograph(index: int) -> list[dict[str, object]]:
        portrait, rng = portraits[index], np.random.default_rng([seed, index])
        face = to_layer(portrait.pixels)
        # The domains take turns, so that none is typical of a species.
        shots = [("", domain) for domain in domains]
        shots += [(name, domains[(index + i) % len(domains)]) for i, name in enumerate(ATTACKS)]
        rows: list[dict[str, object]] = []
        for species, domain in shots:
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
                    "subject": protect(portrait.subject),
                    "split": splits[portrait.subject],
                    "domain": domain,
                    **dict(zip(BOX_COLUMNS, box, strict=True)),
                    "simulated": "yes",
                }
            )
        return rows

    with atomically(out.resolve()) as folder:
        for name in ("bonafide", *ATTACKS):
            (folder / name).mkdir(parents=True)
        rows = map_threads("Simulating attacks", photograph, range(len(portraits)))
        manifest = pd.DataFrame(row for portrait in rows for row in portrait)
        manifest.to_csv(folder / MANIFEST, index=False, lineterminator="\n")
    return manifest


def split_subjects(subjects: set[str], seed: int) -> dict[str, str]:
    if len(subjects) < MIN_SUBJECTS:
        raise UserError(
            f"Faces of {len(subjects)} people were found, and three splits need {MIN_SUBJECTS}."
        )
    test, dev = (round(share * len(subjects)) for share in (TEST_SHARE, DEV_SHARE))
    splits = ["test"] * test + ["dev"] * dev + ["train"] * (len(subjects) - test - dev)
    return dict(zip(sorted(subjects, key=lambda name: digest([seed, name])), splits, strict=True))
