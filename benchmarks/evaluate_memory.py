"""Peak memory of `padbench evaluate --resamples 0`. Target: ten million rows in 2 GB."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from evaluate_speed import PADBENCH, random_scores

BATCH = 250_000
# What each file has beside ids, labels, 14 species and scores: subjects, and frames per video.
CASES = {"10,000 subjects": (10_000, 0), "no subjects": (0, 0), "videos of 2 frames": (10_000, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    for name, (subjects, frames) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "scores.csv")
            for start in range(0, rows, BATCH):
                batch = random_scores(min(BATCH, rows - start), subjects, start)
                if frames:
                    firsts = batch.iloc[batch.index // frames * frames].reset_index()
                    batch = firsts.assign(video=firsts["id"], id=batch["id"], score=batch["score"])
                batch.to_csv(file, mode="a", header=not start, index=False)
            started = time.perf_counter()
            command = [PADBENCH, "evaluate", file, "--threshold", "1", "--resamples", "0"]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            if status:
                raise SystemExit("padbench failed")
            seconds, gigabytes = time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9
            print(f"{rows:,} rows, {name}: {gigabytes:.2f} GB, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
