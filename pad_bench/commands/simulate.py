"""The command `padbench data simulate`."""

from pathlib import Path

from pad_bench.api import UserError, unknown_name_error
from pad_bench.commands.arguments import (
    new_folder,
)
from pad_bench.commands.decorator import command
from pad_bench.datasets.manifest_pairs import LIVE_PHOTO
from pad_bench.report.formats import Report
from pad_bench.report.page import Caption, Page, Table
from pad_bench.simulation.dataset import write_dataset
from pad_bench.simulation.landmarks import photo_source_portraits
from pad_bench.simulation.morph_dataset import write_morphs
from pad_bench.simulation.photos import photo_portraits


@command
def simulate(
    faces: str | Path,
    out: str | Path,
    *,
    kind: str = "attacks",
    subjects: str = "auto",
    seed: int = 0,
) -> Report:
    """Turn a folder of portraits into a dataset of simulated attacks or morphs.

    Returns the dataset's manifest.
    """
    if seed < 0:
        raise UserError("--seed must not be negative.")
    faces, out = Path(faces).expanduser(), new_folder(out)
    if kind == "attacks":
        manifest = write_dataset(photo_portraits(faces, subjects), out, seed)
    elif kind == "morphs":
        manifest = write_morphs(photo_source_portraits(faces, subjects), out, seed)
    else:
        raise unknown_name_error("kind", kind, ["attacks", "morphs"])

    lines = []
    for split in ("train", "dev", "test"):
        rows = manifest[manifest["split"] == split].drop_duplicates("path")
        people, attacks = rows["subject"].nunique(), (rows["label"] != "bonafide").sum()
        lines.append([split, str(people), str(len(rows) - attacks), str(attacks)])
    table = Table(["split", "subjects", "bona fide", kind], [lines])
    page: Page = [Caption(f"Wrote SIMULATED DATA to {out}", "SIMULATED DATA by split"), table]
    if LIVE_PHOTO in manifest:
        page.append(
            f"People's other photos serve as live photos, in {manifest['same_sitting'].count():,} "
            "pairs for --protocol differential-morph. Photos from one sitting flatter its result."
        )
    return Report(manifest, page)
