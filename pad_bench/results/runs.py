"""Gathers the runs in several results folders."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import some
from pad_bench.results.record import Recipe
from pad_bench.results.store import (
    Damaged,
    Result,
    check_result,
    job_folders,
    read_record,
    whole_seeds,
)


@dataclass(frozen=True)
class Run:
    results: list[Result]
    """The jobs of the seeds that have each fold; all jobs if the run has a fault."""
    fault: str = ""
    """Why it gives no figure."""

    @property
    def recipe(self) -> Recipe:
        return self.results[0].record.recipe


def find_runs(folders: Sequence[Path]) -> tuple[list[Run], list[str]]:
    """The runs in order of their keys, and a line for each record that cannot be read."""
    runs: dict[str, list[Result]] = defaultdict(list)
    unreadable = set()
    lost: dict[str, dict[str, str]] = defaultdict(dict)
    for folder in folders:
        if not (places := job_folders(folder)):
            raise UserError(f"{folder} holds no stored run. Give the --out of `padbench run`.")
        for place in places:
            try:
                record = read_record(place)
                runs[record.recipe.run_key].append(Result(place, record))
            except Damaged as error:
                unreadable.add(f"{place.parent.name}/{place.name}: {error}")
                lost[place.parent.name][place.name] = str(error)
    return [_run(runs[key], lost) for key in sorted(runs)], sorted(unreadable)


def _run(results: list[Result], lost: Mapping[str, Mapping[str, str]]) -> Run:
    """`lost` says why each job's record cannot be read, by its run's folder name and its own."""
    # Of a job that ran on two machines the first counts, whichever did better.
    results = sorted(results, key=lambda result: result.record.finished, reverse=True)
    jobs = list({result.record.recipe.key: result for result in results}.values())
    jobs.sort(key=lambda result: result.record.recipe.key)
    for job in jobs:
        try:
            check_result(job)
        except Damaged as error:
            return Run(jobs, f"edited: in {job.folder.name}, {error}")
    # Without the lost job, the mean over the others could be better than the run's.
    found = {result.folder.name for result in results}
    for run_folder in sorted({result.folder.parent.name for result in results}):
        for name, cause in lost.get(run_folder, {}).items():
            if name not in found:
                return Run(jobs, f"incomplete: in {name}, {cause}")
    folds = jobs[0].record.recipe.all_folds
    if whole := whole_seeds(jobs, folds):
        return Run(whole)
    absent = [fold for fold in folds if fold not in {job.record.recipe.fold for job in jobs}]
    lack = f"it lacks the folds {some(absent)}" if absent else "no seed has run on all folds"
    return Run(jobs, f"incomplete: {lack}")
