"""Gathers stored jobs into runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import abbreviate
from pad_bench.results.record import Recipe
from pad_bench.results.store import (
    DamagedResult,
    StoredJob,
    check_result,
    job_folders,
    read_record,
    read_result,
)


@dataclass(frozen=True)
class StoredRun:
    results: list[StoredJob]
    """The jobs of the seeds that have each fold; all jobs if the run has a fault."""
    fault: str = ""
    """Why it gives no figure."""

    @property
    def recipe(self) -> Recipe:
        return self.results[0].record.recipe


def find_runs(folders: Sequence[Path]) -> tuple[list[StoredRun], list[str]]:
    """The runs in order of their keys, and a line for each record that cannot be read."""
    runs: dict[str, list[StoredJob]] = defaultdict(list)
    unreadable = set()
    lost: dict[str, dict[str, str]] = defaultdict(dict)
    for folder in folders:
        if not (places := job_folders(folder)):
            raise UserError(f"{folder} holds no stored run. Give the --out of `padbench run`.")
        for place in places:
            try:
                record = read_record(place)
                runs[record.recipe.run_key].append(StoredJob(place, record))
            except DamagedResult as error:
                unreadable.add(f"{place.parent.name}/{place.name}: {error}")
                lost[place.parent.name][place.name] = str(error)
    return [_run(runs[key], lost) for key in sorted(runs)], sorted(unreadable)


def _run(results: list[StoredJob], lost: Mapping[str, Mapping[str, str]]) -> StoredRun:
    """`lost` says why each job's record cannot be read, by its run's folder name and its own."""
    # Of a job that ran on two machines the first counts, whichever did better.
    results = sorted(results, key=lambda result: result.record.finished, reverse=True)
    jobs = list({result.record.recipe.key: result for result in results}.values())
    jobs.sort(key=lambda result: result.record.recipe.key)
    for job in jobs:
        try:
            check_result(job)
        except DamagedResult as error:
            return StoredRun(jobs, f"edited: in {job.folder.name}, {error}")
    # Without the lost job, the mean over the others could be better than the run's.
    found = {result.folder.name for result in results}
    for run_folder in sorted({result.folder.parent.name for result in results}):
        for name, cause in lost.get(run_folder, {}).items():
            if name not in found:
                return StoredRun(jobs, f"incomplete: in {name}, {cause}")
    folds = jobs[0].record.recipe.all_folds
    if whole := complete_seeds(jobs, folds):
        return StoredRun(whole)
    absent = [fold for fold in folds if fold not in {job.record.recipe.fold for job in jobs}]
    lack = f"it lacks the folds {abbreviate(absent)}" if absent else "no seed has run on all folds"
    return StoredRun(jobs, f"incomplete: {lack}")


def read_run(folder: Path) -> list[StoredJob]:
    """The one run in or below a folder: each of its folds, with the seeds that all have."""
    results = list(map(read_result, job_folders(folder)))
    results = [result for result in results if result.record.recipe.role != "floor"] or results
    runs = {result.record.recipe.run_key: str(result.folder.parent) for result in results}
    if len(runs) != 1:
        found = (
            f"{len(runs)} runs. Give one of: {abbreviate(list(runs.values()), 10)}" if runs else ""
        )
        raise UserError(f"{folder} holds {found or 'no stored run. Give a run or a score file'}.")
    present = {result.record.recipe.fold for result in results}
    whole = complete_seeds(results, [f for f in results[0].record.recipe.all_folds if f in present])
    if not whole:
        raise UserError(f"No seed in {folder} has run on each of its folds. Complete one.")
    return with_audit_leaks(whole)


def with_audit_leaks(results: list[StoredJob]) -> list[StoredJob]:
    """A run's jobs, with the caveats of the floor that an audit has stored beside the run."""
    recipe, found = results[0].record.recipe, []
    for folder in sorted(results[0].folder.absolute().parent.parent.glob("floor-*/*/")):
        with suppress(DamagedResult):
            floor = read_record(folder).recipe
            if (floor.role, floor.rules, floor.data_digest) == (
                "floor",
                recipe.rules,
                recipe.data_digest,
            ):
                found += floor.caveats
    return [
        replace(
            result, record=result.record.with_recipe(caveats=result.record.recipe.caveats + found)
        )
        for result in results
    ]


def complete_seeds(results: Sequence[StoredJob], folds: Sequence[str]) -> list[StoredJob]:
    """One run's jobs, fold by fold, of the seeds that have each of these folds."""
    jobs = {(result.record.recipe.fold, result.record.recipe.seed): result for result in results}
    seeds = sorted({seed for _, seed in jobs})
    whole = [seed for seed in seeds if all((fold, seed) in jobs for fold in folds)]
    kept = [jobs[fold, seed] for fold in folds for seed in whole]
    # Some folds may have run when a file was still readable, and that leaves the run incomplete.
    incomplete = next(filter(None, (result.record.recipe.incomplete for result in kept)), None)
    # Without a seed that failed or is lost, the mean could be better than the run's.
    if lost := sorted(_unfinished_seeds(kept, len(folds)) - set(whole)):
        gaps = [incomplete, f"it lacks jobs of the seeds {abbreviate(list(map(str, lost)))}"]
        incomplete = "; ".join(filter(None, gaps))
    caveats = []
    if partial := [str(seed) for seed in seeds if seed not in whole and seed not in lost]:
        caveats.append(f"SEEDS LEFT OUT: {abbreviate(partial)} ran on some folds only.")

    def marked(result: StoredJob) -> StoredJob:
        own = result.record.recipe.caveats
        record = result.record.with_recipe(incomplete=incomplete, caveats=own + caveats)
        return replace(result, record=record)

    return list(map(marked, kept))


def _unfinished_seeds(results: Sequence[StoredJob], folds: int) -> set[int]:
    """The seeds that were asked for together with these jobs, and lack a job folder beside them."""
    asked = {(r.folder.parent, seed) for r in results for seed in r.record.recipe.all_seeds}
    return {seed for run, seed in asked if len(list(run.glob(f"*-seed{seed}-*/"))) < folds}
