"""Measures differential detection and vulnerability on morphs of the London Set.

    python benchmarks/differential_accuracy.py LONDON WORK [--weights FOLDER]

The neutral photos are morphed, and the smiling ones are the live photos. `--weights` is a folder
with dlib's two files, if they are not to be downloaded.
"""

import argparse
from pathlib import Path

import pandas as pd

import pad_bench
from accuracy_tables import percent, simulated

PROTOCOL = "differential-morph"
DLIB_THRESHOLD = 0.6
"""The maker's threshold. The EER does not depend on it."""


def eers(rows: pd.DataFrame) -> pd.Series:
    """Return a run's EER in percent: by role, and for both roles by kind of morph."""
    rows = rows.query("metric == 'eer' and fold == 'mean'").set_index(["test_set", "attack"])
    cells = {role: rows.loc[role, "all"] for role in ("criminal", "accomplice", "both")}
    cells |= {kind: rows.loc["both", kind] for kind in ("full-frame", "sharpened", "spliced")}
    cells["as is"] = rows.loc["both/as-distributed", "all"]
    return pd.Series({name: percent(row, interval=True) for name, row in cells.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--weights", type=Path)
    args = parser.parse_args()

    morphs, out = simulated(args.london, args.work, "morphs"), args.work / "differential"
    dlib = {"weights": args.weights} if args.weights else {}

    runs = {
        name: pad_bench.run(name, PROTOCOL, data=morphs, options=options, out=out)
        for name, options in [
            ("identity-distance", dlib),
            ("embedding-difference", dlib),
            ("sharpness", {}),
        ]
    }
    parts = [runs[name].attrs["folder"] for name in ("identity-distance", "sharpness")]
    runs["fused"] = pad_bench.fuse(parts, name="fused")

    # A frozen detector needs no training or dev people, so it can be tested on all of them.
    unsplit = morphs / "everyone.csv"
    manifest = pd.read_csv(morphs / "manifest.csv", dtype=str)
    manifest.drop(columns="split").to_csv(unsplit, index=False)
    runs["identity-distance, everyone"] = pad_bench.run(
        "identity-distance", PROTOCOL, data=unsplit, options=dlib, threshold=DLIB_THRESHOLD, out=out
    )
    print(pd.DataFrame({name: eers(rows) for name, rows in runs.items()}).T.to_string())

    for thresholds in (None, {"dlib": [DLIB_THRESHOLD, False]}):
        report = pad_bench.vulnerability.report(data=morphs, options=dlib, thresholds=thresholds)
        print(report.render("table"))


if __name__ == "__main__":
    main()
