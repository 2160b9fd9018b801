"""Indexing and planning a large manifest. Target: linear time, and under 2 GB at 600,000 rows."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pad_bench
from harness import peak_memory

SPECIES = ["", "", "", "photo", "poster", "a4", "pc", "pad", "phone", "mask"]


def write_manifest(folder, rows):
    """60 small files for each subject, as in CelebA-Spoof."""
    lines = ["path,label,attack,subject,face_x,face_y,face_width,face_height"]
    for row in range(rows):
        subject, species = row // 60, SPECIES[row % 10]
        (folder / str(subject)).mkdir(parents=True, exist_ok=True)
        (folder / f"{subject}/{row}.jpg").write_text(str(row))
        label = "attack" if species else "bonafide"
        lines.append(f"{subject}/{row}.jpg,{label},{species},{subject},{row % 90},20,200,240")
    (folder / "manifest.csv").write_text("\n".join(lines))


def plan(folder):
    pad_bench.run("classifier", "holdout", data=folder, preset="paper", out=folder, dry_run=True)


def main():
    for rows in (60_000, 600_000):
        with TemporaryDirectory() as folder:
            os.environ["PADBENCH_CACHE"] = folder
            write_manifest(Path(folder, "data"), rows)
            for when in ("first", "again"):
                start = time.perf_counter()
                peak = peak_memory(plan, Path(folder, "data"))
                seconds = time.perf_counter() - start
                each = f"{1e6 * seconds / rows:.0f} µs a row"
                print(
                    f"{rows:,} rows, {when}: {seconds:.0f} s, {each}, {peak / 1e9:.2f} GB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
