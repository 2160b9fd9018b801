"""Finds the job folders in a results folder, and reads and checks their records."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.results.names import read_name
from pad_bench.results.record import FORMAT, Recipe, Record
from pad_bench.storage import digest, file_digest, slug

DEFAULT_RESULTS = "results"
RECORD = "record.json"
_JOB_FOLDER_NAME = re.compile(r"[a-z0-9-]+-seed\d+-[0-9a-f]{8}")


class DamagedResult(Exception):
    """A stored result cannot be trusted. The message is the cause."""


class NewerFormat(DamagedResult):
    """A stored result was written by a later release, in a format that this one cannot read."""


@dataclass(frozen=True)
class StoredJob:
    """A finished job's folder, and the record in it."""

    folder: Path
    record: Record

    @property
    def recipe(self) -> Recipe:
        return self.record.recipe


def job_folder(results: Path, recipe: Recipe) -> Path:
    """Return the folder for a job's result. Its parent holds all folds and seeds of the run."""
    run = f"{slug(recipe.detector)}-{recipe.run_key[:12]}"
    job = f"{slug(recipe.fold)}-seed{recipe.seed}-{recipe.key[:8]}"
    return leaderboard_folder(results, recipe.protocol.name, recipe.dataset) / run / job


def leaderboard_folder(results: Path, protocol: str, dataset: str) -> Path:
    """Return the folder that holds all runs of one protocol on one dataset."""
    return results / slug(protocol) / slug(dataset)


def results_folder_of(job: StoredJob) -> Path | None:
    """Return the results folder that holds a job, or None if its run was moved out of one."""
    below = job_folder(Path(), job.recipe).parts
    for folder in (job.folder, job.folder.resolve()):  # the first may be relative, and shorter
        if folder.parts[-len(below) :] == below:
            return folder.parents[len(below) - 1]
    return None


def job_key(run_key: str, fold: str, seed: int) -> str:
    return digest([run_key, fold, seed])


def job_folders(folder: Path) -> list[Path]:
    """Return the job folders in or below a folder.

    That includes those which have lost their record, but not those which are still being written.
    """
    found = {file.parent for file in folder.rglob(RECORD)}
    found |= {job for job in folder.rglob("*-seed*-*/") if _JOB_FOLDER_NAME.fullmatch(job.name)}
    return sorted(job for job in found if not job.name.startswith("."))


def readable_jobs(folders: Iterable[Path]) -> Iterator[StoredJob]:
    """Yield those of the job folders whose record can be read. No score file is checked."""
    for folder in folders:
        with suppress(DamagedResult):
            yield StoredJob(folder, read_record(folder))


def read_record(folder: Path) -> Record:
    """Read a job's record. Raises `DamagedResult` if it is missing or its keys were changed."""
    try:
        fields = json.loads((folder / RECORD).read_bytes())
        if fields["format"] > FORMAT:
            raise NewerFormat("it was written by a newer padbench")
        record = Record.model_validate(fields)
        recipe = record.recipe
        if digest(fields["recipe"]["protocol"]) != recipe.protocol_digest:
            raise DamagedResult(f"the protocol in {RECORD} has been changed")
        # With a damaged key, a job would drop out of its run and not be missed there.
        if recipe.key != job_key(recipe.run_key, recipe.fold, recipe.seed):
            raise DamagedResult(f"{RECORD} has been changed")
        return record.with_recipe(name=read_name(folder.absolute().parent))
    except FileNotFoundError as error:
        raise DamagedResult(f"{RECORD} is missing") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedResult(f"{RECORD} cannot be read ({str(error).splitlines()[0]})") from error


def seal_of(fields: dict[str, object]) -> str:
    """Return the digest that a record with these keys must have as its `seal`."""
    return digest({name: value for name, value in fields.items() if name != "seal"})


def check_job(job: StoredJob) -> None:
    """Raise `DamagedResult` if the record or a file of the job has changed since it was written."""
    record, recipe = job.record, job.recipe
    is_sealed = record.seal in (None, seal_of(json.loads((job.folder / RECORD).read_bytes())))
    if not is_sealed or recipe.fold not in recipe.all_folds or not record.test_sets:
        raise DamagedResult(f"{RECORD} has been changed")
    score_files = {name for files in record.test_sets.values() for name in (files.test, files.dev)}
    for name in sorted(filter(None, score_files | record.checksums.keys())):
        if not (job.folder / name).is_file():
            raise DamagedResult(f"{name} is missing")
        if file_digest(job.folder / name) != record.checksums.get(name):
            raise DamagedResult(f"{name} has been changed")


def read_job(folder: Path) -> StoredJob:
    """Read and check a job that the user has asked for, so that any damage is a `UserError`."""
    try:
        job = StoredJob(folder, read_record(folder))
        check_job(job)
    except NewerFormat as error:
        raise UserError(f"{folder} was written by a newer padbench. Upgrade to read it.") from error
    except DamagedResult as error:
        raise UserError(
            f"The result in {folder} is damaged: {error}. "
            "Restore the folder, or delete it to run the job again."
        ) from error
    return job
