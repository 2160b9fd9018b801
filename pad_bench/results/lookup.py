"""Finds the run that the user means by a folder, a detector's name or a run's name."""

from collections import defaultdict
from pathlib import Path

from pad_bench.api import UserError, unknown_name_error
from pad_bench.console import note
from pad_bench.results.last_use import last_used
from pad_bench.results.runs import list_runs
from pad_bench.results.store import DEFAULT_RESULTS, StoredJob, job_folders, readable_jobs
from pad_bench.storage import expand_user


def find_run(run: str | Path) -> Path:
    """Return the folder for a RUN argument, or raise a `UserError` that lists the stored runs."""
    folder = try_find_run(run)
    if folder is None:
        raise no_such_run_error(run)
    return folder


def try_find_run(run: str | Path) -> Path | None:
    """Return the folder for a RUN argument, or None if no run matches it.

    The argument is a folder that holds results, `NAME` for a run in `./results`, or `FOLDER/NAME`.
    `NAME` is a run's `--name`, its detector, or its label on the leaderboard.
    """
    path = expand_user(str(run))
    if not str(run) or path.is_file():
        return None
    # `padbench plugin new` leaves a folder with the detector's name, which holds no results.
    if path.is_dir() and job_folders(path):
        return path
    for folder, name in _places_to_search(run):
        matches = _newest_versions(_runs_called(name, _stored_runs(folder)))
        if len(matches) > 1:
            raise UserError(
                f"{name!r} fits {len(matches)} runs in {folder}:\n{list_runs(matches)}\n"
                "Give one by the text in quotes or by its folder. For one protocol only, write "
                f"{matches[0].folder.parents[2] / name}. To name a run, repeat its command with "
                "--name; that trains nothing."
            )
        if matches:
            note(f"Using the run in {matches[0].folder.parent}")
            return matches[0].folder.parent
    return None


def no_such_run_error(run: str | Path) -> UserError:
    folder, name = _places_to_search(run)[-1]
    runs = _stored_runs(folder)
    if not runs:
        return UserError(
            f"There is no run {str(run)!r}: {folder} holds no stored run. Give a run's folder, or "
            "FOLDER/NAME for a run that was stored with --out FOLDER."
        )
    return unknown_name_error("run", name, sorted({job.recipe.short_label for job in runs}))


def _places_to_search(run: str | Path) -> list[tuple[Path, str]]:
    """Return each way to read the argument as a results folder and a name."""
    places = [(Path(DEFAULT_RESULTS), str(run))]
    path = expand_user(str(run))
    if len(path.parts) > 1:
        places.append((path.parent, path.name))
    return places


def _stored_runs(folder: Path) -> list[StoredJob]:
    """Return the most recently used job of each run folder."""
    jobs = sorted(readable_jobs(job_folders(folder)), key=last_used)
    latest = {job.folder.parent: job for job in jobs}
    return [latest[run_folder] for run_folder in sorted(latest)]


def _runs_called(name: str, runs: list[StoredJob]) -> list[StoredJob]:
    """Return the runs that were given this name, or else those with this detector or label.

    A label may be followed by its preset, as in `tacl (quick)`. That tells a run with the default
    options from the detector's other runs.
    """
    named = [job for job in runs if job.recipe.name == name]
    return named or [job for job in runs if job.recipe.is_called(name)]


def _newest_versions(runs: list[StoredJob]) -> list[StoredJob]:
    """Drop each run whose command was run again later on other code, data, rules or crops."""
    by_command: dict[object, list[StoredJob]] = defaultdict(list)
    for job in runs:
        recipe = job.recipe
        by_command[job.folder.parent.parent, recipe.label, recipe.configuration].append(job)
    kept = []
    for versions in by_command.values():
        newest = _version(max(versions, key=last_used))
        kept += [job for job in versions if _version(job) == newest]
    return kept


def _version(job: StoredJob) -> tuple[str, str, str, int]:
    recipe = job.recipe
    return recipe.version, recipe.data_digest, recipe.rules_digest, recipe.crop_version
