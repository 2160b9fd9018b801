"""`padbench data simulate`"""

from pathlib import Path

from pad_bench.api.errors import unknown_name_error
from pad_bench.commands import rows_of
from pad_bench.commands.arguments import new_folder
from pad_bench.report.formats import Report, Table
from pad_bench.simulation.dataset import write_dataset
from pad_bench.simulation.landmarks import photo_sitters
from pad_bench.simulation.morph_dataset import write_morphs
from pad_bench.simulation.photos import photo_portraits


def report(
    faces: str | Path,
    out: str | Path,
    *,
    kind: str = "attacks",
    subjects: str = "auto",
    seed: int = 0,
) -> Report:
    """Write a simulated dataset, and return its manifest."""
    out = new_folder(out)
    if kind == "attacks":
        manifest = write_dataset(photo_portraits(Path(faces).expanduser(), subjects), out, seed)
    elif kind == "morphs":
        manifest = write_morphs(photo_sitters(Path(faces).expanduser(), subjects), out, seed)
    else:
        raise unknown_name_error("kind", kind, ["attacks", "morphs"])
    lines = []
    for split in ("train", "dev", "test"):
        rows = manifest[manifest["split"] == split]
        attacks = (rows["label"] != "bonafide").sum()
        lines.append([split, *map(str, [rows["subject"].nunique(), len(rows) - attacks, attacks])])
    table = Table(["split", "subjects", "bona fide", kind], [lines])
    return Report(manifest, [f"Wrote SIMULATED DATA to {out}", table])


simulate = rows_of(report)
