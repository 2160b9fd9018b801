"""The audit, the control and the robustness test on morphs of real portraits.

It spoils a copy as FRLL-Morphs is spoilt: the morphs are saved at a smaller size than the photos.
"""

import argparse
import shutil
from pathlib import Path

import pandas as pd
from PIL import Image

from pad_bench.cli import main as padbench
from pad_bench.datasets.manifest_cells import BOX_COLUMNS

FACE = 256 / 1.2
"""So that SRL-MAD's crop has 256 pixels of its own."""


def spoil(clean, spoilt):
    shutil.copytree(clean, spoilt)
    rows = pd.read_csv(spoilt / "manifest.csv", dtype={"subject": str, "subject2": str})
    is_morph, boxes = rows["label"] != "bonafide", list(BOX_COLUMNS)
    scale = FACE / rows[boxes[2:]].max(axis=1).median()
    for file in (spoilt / name for name in rows["path"][is_morph]):
        image = Image.open(file)
        size = [round(scale * side) for side in image.size]
        image.resize(size, Image.Resampling.LANCZOS).save(file, quality=95)
    rows[boxes] = rows[boxes].mul(is_morph.map({True: scale, False: 1}), axis=0)
    rows.to_csv(spoilt / "manifest.csv", index=False)


def run(*words):
    print("\n$ padbench", *words, flush=True)
    padbench(list(map(str, words)), standalone_mode=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path, help="with landmarks, as the London Set has")
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    clean, spoilt = args.work / "london-morphs", args.work / "small-morphs"
    out = args.work / "artefacts"
    if not clean.exists():
        run("data", "simulate", "--kind", "morphs", "--faces", args.portraits, "--out", clean)
    if not spoilt.exists():
        spoil(clean, spoilt)
    for data in (clean, spoilt):
        run("data", "audit", data, "--out", out)
        for detector in ("srl-mad", "sharpness"):
            run(
                "run",
                "--detector",
                detector,
                "--protocol",
                "cross-morph",
                "--data",
                data,
                "--out",
                out,
            )
            run("control", next(out.glob(f"*/{data.name}/{detector}-*")))
    run("robustness", out / "cross-morph" / clean.name, "--plot", args.work / "robustness.png")
    run("leaderboard", out)


if __name__ == "__main__":
    main()
