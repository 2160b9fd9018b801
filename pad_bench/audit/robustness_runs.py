"""Applies the robustness test to every detector's run in a results folder."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pad_bench.api import UserError
from pad_bench.audit.robustness import store_robustness
from pad_bench.console import note
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.treated import robustness_rows
from pad_bench.inference.trained_run import TrainedRun, fused_run_error
from pad_bench.results.record import Recipe
from pad_bench.results.store import job_folders, read_job


class RunRobustness(NamedTuple):
    """The outcome of the robustness test for one run."""

    recipe: Recipe
    caveats: list[str]
    rows: pd.DataFrame
    """The tidy rows of the results, one for each change to the images."""


def detector_runs_in(folder: Path) -> dict[Path, Recipe]:
    """Return the folder and the recipe of each run that has a model. `folder` may be one job's."""
    runs = {}
    jobs = [read_job(job) for job in job_folders(folder)]
    for job in jobs:
        if job.recipe.role == "detector":
            runs[folder if job.folder == folder else job.folder.parent] = job.recipe
    if jobs and all(job.recipe.role == "fused" for job in jobs):
        raise fused_run_error(jobs[0].recipe)
    if not runs:
        raise UserError(f"{folder} holds no detector's run. Give the --out of `padbench run`.")
    return runs


def measure_robustness(
    runs: dict[Path, Recipe], load_run: Callable[[Path], TrainedRun]
) -> Iterator[RunRobustness]:
    """Score each run under every change. Among several runs, one that cannot load is skipped."""
    for folder, recipe in runs.items():
        try:
            trained = load_run(folder)
            for number, job in enumerate(trained.jobs, start=1):
                place = f"{job.recipe.fold}, seed {job.recipe.seed}"
                note(f"[{number}/{len(trained.jobs)}] Testing {recipe.label}, {place}.")
                store_robustness(trained, job)
        except UserError as error:
            if len(runs) == 1:
                raise
            note(f"Skipped {folder}. {error}")
            continue
        scores = load_run_scores(trained.jobs, EvaluationOptions())
        rows = robustness_rows(scores, trained.jobs, load_metrics(trained.registry), Bootstrap())
        yield RunRobustness(recipe, caveats_of(scores), rows)
