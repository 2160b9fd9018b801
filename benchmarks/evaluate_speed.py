"""`padbench evaluate` against `bob pad metrics` on one file, as whole commands.

Target, on 100,000 rows: with 1,000 resamples, at most a tenth of the time of bob, which has no
intervals. bob needs an environment of its own:

    python -m venv bob && bob/bin/pip install bob.pad.base==6.0.1 scikit-learn==1.4.2
    python benchmarks/evaluate_speed.py bob/bin/bob

The file is written by `padbench convert`, so this also checks that bob reads it to the same EER.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pad_bench

PADBENCH = Path(sys.executable).with_name("padbench")
ROWS, SPECIES, REPEATS = 100_000, 14, 3


def random_scores(rows, subjects, start=0):
    """Three in ten are bona fide. Without `subjects`, each row is a unit of the bootstrap."""
    rng = np.random.default_rng(start)
    species = np.where(rng.random(rows) < 0.3, 0, rng.integers(1, SPECIES + 1, rows))
    columns = {
        "id": [f"recordings/camera-01/{start + row:09}.png" for row in range(rows)],
        "label": np.where(species, "attack", "bonafide"),
        "attack": np.array(["", *(f"species-{n}" for n in range(SPECIES))])[species],
        "subject": rng.integers(subjects, size=rows) if subjects else "",
        "score": rng.normal(np.where(species, 1.5 + species / 8, 0)),
    }
    return pd.DataFrame(columns)


def timed(*command):
    started = time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - started, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bob", help="the bob command")
    bob = parser.parse_args().bob
    with tempfile.TemporaryDirectory() as folder:
        ours, file = Path(folder, "ours.csv"), Path(folder, "bob.csv")
        for subjects in (1000, 0):
            random_scores(ROWS, subjects).to_csv(ours, index=False)
            pad_bench.convert(ours, file, to="bob")
            commands = (
                [PADBENCH, "evaluate", file],
                [bob, "pad", "metrics", "-c", "eer", "-d8", file],
            )
            runs = [[timed(*command) for command in commands] for _ in range(REPEATS)]
            fast, slow = (statistics.median(run[side][0] for run in runs) for side in (0, 1))
            rows = pad_bench.evaluate(ours, resamples=0).query(
                "attack == 'all' and metric == 'eer'"
            )
            read_back = float(re.search(r"HTER\s+([\d.]+)%", runs[0][1][1])[1])
            print(
                f"{subjects or 'no'} subjects: padbench {fast:.2f} s, bob {slow:.2f} s, ratio "
                f"{fast / slow:.2f} (target 0.1); EER {100 * rows['value'].item():.8f}%, "
                f"by bob {read_back:.8f}%"
            )


if __name__ == "__main__":
    main()
