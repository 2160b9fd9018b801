"""Times this checkout against padbench 0.2.0, side by side, as whole commands. Linux only.

    python benchmarks/against_release.py [CASE...]

It installs 0.2.0 from the git history. All cases together take about twenty minutes on two cores.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from evaluate_speed import random_scores
from plan_scale import write_manifest

RELEASE = "c415324"
HERE = Path(__file__).resolve().parent
NETWORK_DELAY = 0.001
COLD_DISK_DELAY = 0.0001
"""With this and the timer's own lag, 0.2.0 takes about 0.46 ms to index a file."""


class Measured(NamedTuple):
    seconds: float
    gigabytes: float = 0


class Version:
    """One padbench, with a cache and results of its own."""

    def __init__(self, folder, search_path):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.environment = os.environ | {
            "PYTHONPATH": str(search_path),
            "PADBENCH_CACHE": str(folder / "cache"),
            "PADBENCH_MODELS": str(folder / "models"),
            "TIMES": str(folder / "times.json"),
        }

    def run(self, *arguments, code=0, **variables):
        command = [sys.executable, "-c", "from pad_bench.cli import main; main()"]
        with (self.folder / "log.txt").open("w") as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                [*command, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment | variables,
                stdout=log,
                stderr=log,
            )
            _, status, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(status) == code, Path(log.name).read_text()
        return Measured(time.perf_counter() - started, usage.ru_maxrss / 1e6)

    def again(self, *arguments, times=3, code=0):
        """Run a command once to fill the caches, and return the median of the later runs."""
        self.run(*arguments, code=code)
        return Measured(*np.median([self.run(*arguments, code=code) for _ in range(times)], axis=0))

    def job_times(self, data, size, delay):
        """Return the seconds to a job's first step, and those that it takes to read a batch."""
        timer = [
            "--plugin",
            HERE / "timing_plugin.py",
            "--detector",
            "timer",
            "--set",
            f"size={size}",
        ]
        times = self.folder / "times.json"
        times.unlink(missing_ok=True)
        self.run(
            "run", *timer, "--protocol", "holdout", "--data", data, code=2, DELAY_SECONDS=str(delay)
        )
        return [Measured(seconds) for seconds in json.loads(times.read_text())]


def crops(folder, count):
    """Return a manifest of distinct small images, of which 90% are for training."""
    if not folder.exists():
        folder.mkdir()
        lines = ["path,label,subject,split,cropped"]
        for index in range(count):
            Image.new("RGB", (8, 8), index).save(folder / f"{index}.bmp")
            subject = index // 20
            split = {0: "dev", 1: "test"}.get(subject % 20, "train")
            lines.append(f"{index}.bmp,{['live', 'attack'][index % 2]},{subject},{split},yes")
        (folder / "manifest.csv").write_text("\n".join(lines))
    return folder


def scores(file, rows, groups=1):
    if not file.exists():
        table = random_scores(rows, subjects=1000)
        table.assign(group=table["subject"] % groups).to_csv(file, index=False)
    return file


def batch(version, folder):
    """A batch of 128 frames, 1 ms on each open and read (target: 45 ms)"""
    return version.job_times(crops(folder / "few", 2000), 224, NETWORK_DELAY)[1]


def start(version, folder):
    """A job's start, 100,000 samples, cold disk (target: 20 times)"""
    return version.job_times(crops(folder / "many", 100_000), 16, COLD_DISK_DELAY)[0]


def warm_start(version, folder):
    """A job's start, 100,000 samples, all files in memory"""
    return version.job_times(crops(folder / "many", 100_000), 16, 0)[0]


def plan(version, folder):
    """Planning 600,000 rows again (target: 5 times, in no more memory)"""
    if not (folder / "rows").exists():
        write_manifest(folder / "rows", 600_000)
        time.sleep(2)  # no digest of a newer file is cached
    run = ["run", "--detector", "classifier", "--protocol", "holdout", "--preset", "paper"]
    return version.again(*run, "--data", folder / "rows", "--dry-run", times=1)


def repeat(version, folder):
    """Repeating a finished run (target: 3 times)"""
    run = ["run", "--detector", "tacl", "--protocol", "holdout", "--data", "demo"]
    return version.again(*run, "--set", "pretrained=false", "--set", "steps=1")


def typo(version, folder):
    """Reporting a mistyped name (target: 4 times)"""
    return version.again("run", "--detector", "tacl", "--protocol", "holdut", code=2)


def read(version, folder):
    """evaluate, reading a million rows (target: 3 times)"""
    file = scores(folder / "million.csv", 1_000_000)
    return version.again("evaluate", file, "--resamples", 0)


def groups(version, folder):
    """evaluate --by, 100 values and 14 species (target: 4 times)"""
    file = scores(folder / "groups.csv", 100_000, groups=100)
    return version.again("evaluate", file, "--threshold", 1, "--by", "group", times=1)


CASES = {
    case.__name__: case for case in (batch, start, warm_start, plan, repeat, typo, read, groups)
}


def installed(source, target):
    """Both versions are installed alike, so that both have their bytecode."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
    subprocess.run([*pip, "--target", target, source], check=True)
    return target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the inputs and caches")
    args = parser.parse_args()
    with TemporaryDirectory() as temporary:
        folder = args.keep.absolute() if args.keep else Path(temporary)
        folder.mkdir(exist_ok=True)
        release = installed(f"git+file://{HERE.parent}@{RELEASE}", folder / "release")
        checkout = installed(HERE.parent, folder / "checkout")
        versions = Version(folder / "old", release), Version(folder / "new", checkout)
        for name in args.cases or CASES:
            old, new = (CASES[name](version, folder) for version in versions)
            memory = f"; {old.gigabytes:.2f} GB and {new.gigabytes:.2f} GB" if new.gigabytes else ""
            print(
                f"{CASES[name].__doc__}: {old.seconds:.3f} s and {new.seconds:.3f} s, "
                f"{old.seconds / new.seconds:.1f} times faster{memory}",
                flush=True,
            )


if __name__ == "__main__":
    main()
