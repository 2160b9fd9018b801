"""A leaderboard and its site over many jobs. Target: time that is linear up to 1,000 jobs."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pad_bench
from pad_bench.datasets.sources import DataSource
from pad_bench.planning.benchmark import Benchmark, Scorer
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.results.writing import ModelScores, TrainingSummary, write_result

KINDS = {"": "", "print": "2d", "mask": "3d", "glasses": "covering", "paint": "makeup"}


def four_folds(folder):
    lines = ["path,label,attack,category,subject"]
    for subject in range(200):
        for species, category in KINDS.items():
            (folder / f"{subject}{species}.jpg").touch()  # no file is opened
            label = "attack" if species else "bonafide"
            lines.append(f"{subject}{species}.jpg,{label},{species},{category},{subject}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    registry = Registry()
    return Benchmark(
        registry, find_protocol(registry, "single-category"), [DataSource(None, folder)]
    )


def add_run(benchmark, number, out):
    rng = np.random.default_rng(number)
    scorer = Scorer(f"d{number}", "detector", "none", source_digest="", settings_digest="")
    gap = rng.uniform(0, 3)
    for job in benchmark.jobs(scorer, out):
        samples = job.fold.dev + job.fold.test_samples
        scores = {sample.id: {0: rng.normal(gap * sample.is_attack)} for sample in samples}
        write_result(job.folder, job.recipe, job.fold, [ModelScores(scores)], TrainingSummary())


def main():
    with TemporaryDirectory() as name:
        os.environ["PADBENCH_CACHE"] = name
        benchmark, out, runs = four_folds(Path(name)), Path(name, "results"), 0
        for jobs in (100, 1000):
            for number in range(runs, runs := jobs // 4):
                add_run(benchmark, number, out)
            start = time.perf_counter()
            pad_bench.leaderboard(out, html=Path(name, "site"))
            seconds = time.perf_counter() - start
            print(f"{jobs:,} jobs: {seconds:.1f} s, {1000 * seconds / jobs:.0f} ms a job")


if __name__ == "__main__":
    main()
