"""Finds and opens stored results."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.results.record import FORMAT, Recipe, Record
from pad_bench.storage import digest, file_digest, slug

RECORD = "record.json"
_JOB_NAME = re.compile(r"[a-z0-9-]+-seed\d+-[0-9a-f]{8}")


class DamagedResult(Exception):
    """A stored result cannot be trusted. The message is the cause."""


class NewerFormat(DamagedResult):
    pass


@dataclass(frozen=True)
class StoredJob:
    """A job's folder and its record."""

    folder: Path
    record: Record


def result_folder(results: Path, recipe: Recipe) -> Path:
    """A job's folder. Its parent holds the other folds and seeds of the same run."""
    run = f"{slug(recipe.detector)}-{recipe.run_key[:12]}"
    job = f"{slug(recipe.fold)}-seed{recipe.seed}-{recipe.key[:8]}"
    return results / slug(recipe.protocol.name) / slug(recipe.dataset) / run / job


def job_folders(folder: Path) -> list[Path]:
    """Those in or below a folder, also if they have lost their record, but none being written."""
    places = {file.parent for file in folder.rglob(RECORD)}
    places |= {place for place in folder.rglob("*-seed*-*/") if _JOB_NAME.fullmatch(place.name)}
    return sorted(place for place in places if not place.name.startswith("."))


def read_record(folder: Path) -> Record:
    try:
        fields = json.loads((folder / RECORD).read_bytes())
        if fields["format"] > FORMAT:
            raise NewerFormat("it was written by a newer padbench")
        record = Record.model_validate(fields)
        if digest(fields["recipe"]["protocol"]) != record.recipe.protocol_digest:
            raise DamagedResult(f"the protocol in {RECORD} has been changed")
        # With a damaged key, a job would leave its run and not be missed there.
        recipe = record.recipe
        if recipe.key != digest([recipe.run_key, recipe.fold, recipe.seed]):
            raise DamagedResult(f"{RECORD} has been changed")
    except FileNotFoundError as error:
        raise DamagedResult(f"{RECORD} is missing") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedResult(f"{RECORD} cannot be read ({str(error).splitlines()[0]})") from error
    return record


def seal_of(fields: dict[str, object]) -> str:
    return digest({name: value for name, value in fields.items() if name != "seal"})


def check_result(result: StoredJob) -> None:
    record, recipe = result.record, result.record.recipe
    sealed = record.seal in (None, seal_of(json.loads((result.folder / RECORD).read_bytes())))
    if not sealed or recipe.fold not in recipe.all_folds or not record.test_sets:
        raise DamagedResult(f"{RECORD} has been changed")
    for name in sorted({name for s in record.test_sets.values() for name in (s.test, s.dev)}):
        if not (result.folder / name).is_file():
            raise DamagedResult(f"{name} is missing")
        if file_digest(result.folder / name) != record.checksums.get(name):
            raise DamagedResult(f"{name} has been changed")


def read_result(folder: Path) -> StoredJob:
    """A result whose score files are as its record says."""
    try:
        result = StoredJob(folder, read_record(folder))
        check_result(result)
    except NewerFormat as error:
        raise UserError(f"{folder} was written by a newer padbench. Upgrade to read it.") from error
    except DamagedResult as error:
        raise UserError(
            f"The result in {folder} is damaged: {error}. "
            "Restore the folder, or delete it to run the job again."
        ) from error
    return result
