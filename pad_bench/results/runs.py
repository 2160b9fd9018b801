"""Groups stored jobs into runs, and decides whether each run is complete."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import abbreviate
from pad_bench.results.record import Recipe
from pad_bench.results.store import (
    DamagedResult,
    StoredJob,
    check_job,
    job_folders,
    read_job,
    read_record,
    readable_jobs,
    results_folder_of,
)


@dataclass(frozen=True)
class StoredRun:
    """The stored jobs of one run."""

    jobs: list[StoredJob]
    """The jobs of the seeds that ran on every fold. If the run has a problem, all its jobs."""
    problem: str = ""
    """Why no metric can be computed for the run, if that is so."""

    @property
    def recipe(self) -> Recipe:
        """The recipe of the first job, for what all jobs of a run have in common."""
        return self.jobs[0].recipe


def find_runs(folders: Sequence[Path]) -> tuple[list[StoredRun], list[str]]:
    """Return the runs in some results folders, and a message for each unreadable record."""
    jobs_by_run: dict[str, list[StoredJob]] = defaultdict(list)
    unreadable: dict[str, dict[str, str]] = defaultdict(dict)
    for folder in folders:
        found = job_folders(folder)
        if not found:
            raise UserError(f"{folder} holds no stored run. Give the --out of `padbench run`.")
        for job in found:
            try:
                record = read_record(job)
            except DamagedResult as error:
                unreadable[job.parent.name][job.name] = str(error)
            else:
                jobs_by_run[record.recipe.run_key].append(StoredJob(job, record))

    runs = [_assemble_run(jobs_by_run[key], unreadable) for key in sorted(jobs_by_run)]
    messages = [
        f"{run}/{job}: {cause}"
        for run, causes in unreadable.items()
        for job, cause in causes.items()
    ]
    return runs, sorted(messages)


def _assemble_run(found: list[StoredJob], unreadable: Mapping[str, Mapping[str, str]]) -> StoredRun:
    """`unreadable` gives the cause for each such record, by run folder name and job folder name."""
    # If a job ran on two machines, the earlier one counts, whichever did better.
    latest_first = sorted(found, key=lambda job: job.record.finished, reverse=True)
    by_key = {job.recipe.key: job for job in latest_first}
    # Only one of those machines may have named the run.
    name = next((job.recipe.name for job in latest_first if job.recipe.name), None)
    jobs = [
        replace(job, record=job.record.with_recipe(name=name)) for _, job in sorted(by_key.items())
    ]
    for job in jobs:
        try:
            check_job(job)
        except DamagedResult as error:
            return StoredRun(jobs, f"edited: in {job.folder.name}, {error}")

    # Without a lost job, the mean over the others could be better than the run's true mean.
    readable = {job.folder.name for job in found}
    for run_folder in sorted({job.folder.parent.name for job in found}):
        for job_name, cause in unreadable.get(run_folder, {}).items():
            if job_name not in readable:
                return StoredRun(jobs, f"incomplete: in {job_name}, {cause}")

    folds = jobs[0].recipe.all_folds
    if complete := complete_seeds(jobs, folds):
        return StoredRun(_with_caveat_on_other_seeds(complete, found))
    present = {job.recipe.fold for job in jobs}
    if missing := [fold for fold in folds if fold not in present]:
        return StoredRun(jobs, f"incomplete: it lacks the folds {abbreviate(missing)}")
    return StoredRun(jobs, "incomplete: no seed has run on all folds")


def _with_caveat_on_other_seeds(jobs: list[StoredJob], found: list[StoredJob]) -> list[StoredJob]:
    """Say if the run's folder has further seeds, as it does when only a job's folder was given."""
    found_folders = {job.folder for job in found}
    run_folders = {job.folder.parent for job in found if results_folder_of(job)}
    beside = {job for folder in run_folders for job in folder.glob("*-seed*/")} - found_folders
    seeds = {job.recipe.seed for job in readable_jobs(beside)} - {job.recipe.seed for job in found}
    if not seeds:
        return jobs
    caveat = f"SEEDS LEFT OUT: the run also has {abbreviate([str(s) for s in sorted(seeds)])}."
    return [replace(job, record=job.record.with_recipe(extra_caveats=[caveat])) for job in jobs]


def read_run(folder: Path) -> list[StoredJob]:
    """Read the one run in or below a folder: its folds, with the seeds that all of them have."""
    jobs = [read_job(job) for job in job_folders(folder)]
    jobs = [job for job in jobs if job.recipe.role != "floor"] or jobs
    runs = {job.recipe.run_key: job for job in jobs}
    if not runs:
        raise UserError(f"{folder} holds no stored run. Give a run or a score file.")
    if len(runs) > 1:
        raise UserError(
            f"{folder} holds {len(runs)} runs. Give one by its name, as in "
            f"{folder / jobs[0].recipe.short_label}, or by its folder:\n"
            f"{list_runs([*runs.values()])}"
        )
    present = {job.recipe.fold for job in jobs}
    complete = complete_seeds(jobs, [fold for fold in jobs[0].recipe.all_folds if fold in present])
    if not complete:
        raise UserError(f"No seed in {folder} has run on each of its folds. Complete one.")
    return with_audit_leaks(complete)


def list_runs(one_job_of_each: Sequence[StoredJob]) -> str:
    """Describe some runs for an error message, one on each line."""
    lines = [
        f'  "{job.recipe.label_with_preset}" of {job.recipe.protocol.name} on '
        f"{job.recipe.dataset}, {job.record.finished:%Y-%m-%d %H:%M}: {job.folder.parent}"
        for job in one_job_of_each
    ]
    return abbreviate(lines, 20, "\n")


def with_audit_leaks(jobs: list[StoredJob]) -> list[StoredJob]:
    """Add the leaks that an audit has found to a run's caveats. The audit's floor stores them."""
    recipe = jobs[0].recipe
    leaderboard_folder = jobs[0].folder.absolute().parent.parent
    leaks = []
    for floor in readable_jobs(sorted(leaderboard_folder.glob("floor-*/*/"))):
        is_same_split = (
            floor.recipe.rules_digest == recipe.rules_digest
            and floor.recipe.data_digest == recipe.data_digest
        )
        if floor.recipe.role == "floor" and is_same_split:
            leaks += floor.recipe.caveats
    return [replace(job, record=job.record.with_recipe(extra_caveats=leaks)) for job in jobs]


def complete_seeds(jobs: Sequence[StoredJob], folds: Sequence[str]) -> list[StoredJob]:
    """Keep the jobs of the seeds that ran on each of these folds, ordered by fold and seed.

    The returned records say whether the run is incomplete, and which seeds were left out.
    """
    by_place = {(job.recipe.fold, job.recipe.seed): job for job in jobs}
    seeds = sorted({seed for _, seed in by_place})
    complete = [seed for seed in seeds if all((fold, seed) in by_place for fold in folds)]
    kept = [by_place[fold, seed] for fold in folds for seed in complete]

    # One job is enough: the other folds may have run while a file was still readable.
    gaps = [job.recipe.incomplete for job in kept if job.recipe.incomplete][:1]
    # Without a seed that failed or was lost, the mean could be better than the run's true mean.
    lost = sorted(_unfinished_seeds(kept, len(folds)) - set(complete))
    if lost:
        gaps.append(f"it lacks jobs of the seeds {abbreviate([str(seed) for seed in lost])}")
    caveats = []
    if partial := [str(seed) for seed in seeds if seed not in complete and seed not in lost]:
        caveats.append(f"SEEDS LEFT OUT: {abbreviate(partial)} ran on some folds only.")

    incomplete = "; ".join(gaps) or None
    return [
        replace(job, record=job.record.with_recipe(incomplete=incomplete, extra_caveats=caveats))
        for job in kept
    ]


def _unfinished_seeds(jobs: Sequence[StoredJob], fold_count: int) -> set[int]:
    """Return the seeds that were requested together with these jobs, but lack a job folder."""
    requested = {(job.folder.parent, seed) for job in jobs for seed in job.recipe.all_seeds}
    return {
        seed
        for run_folder, seed in requested
        if len(list(run_folder.glob(f"*-seed{seed}-*/"))) < fold_count
    }
