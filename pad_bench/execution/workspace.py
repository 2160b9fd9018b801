"""An unfinished job's folder in the cache, which holds its spec, its log and its checkpoints."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import ValidationError

from pad_bench.execution.job_spec import JobFailure, JobSpec
from pad_bench.execution.spec_file import spec_as_json, spec_from_json
from pad_bench.planning.job import Job
from pad_bench.results.record import Recipe
from pad_bench.storage import cache_folder, digest, write_text, writing_to_cache

SUMMARY = "ticket.json"
"""Holds the job's recipe and result folder, so that `padbench status` need not read its spec."""


class Workspace:
    """The files of one unfinished job. They are deleted once the job has stored its result."""

    def __init__(self, folder: Path, result_folder: Path) -> None:
        self.folder, self.result_folder = folder, result_folder
        self.spec_file = folder / "spec.json"
        self.log = folder / "log.txt"
        self.trainings = folder / "trainings"
        """Holds a folder for each of the job's models, with its state and its checkpoints."""
        self.slurm_id_file = folder / "slurm-id.txt"
        self._failure_file = folder / "failure.json"
        self.lock = FileLock(folder.with_suffix(".lock"))
        """Held by the worker while it lives. It is outside the folder, which the worker deletes."""

    @classmethod
    def of(cls, job: Job) -> Self:
        result_folder = job.folder.resolve()
        return cls(
            cache_folder().absolute() / "jobs" / digest(str(result_folder))[:16], result_folder
        )

    @classmethod
    def all_for(cls, results: Path) -> Iterator[tuple[Self, Recipe]]:
        """Yield the workspace and the recipe of each job whose result belongs in this folder."""
        for file in sorted(cache_folder().glob(f"jobs/*/{SUMMARY}")):
            try:
                summary = json.loads(file.read_bytes())
                recipe, result = Recipe.model_validate(summary["recipe"]), Path(summary["result"])
            except (FileNotFoundError, ValueError, LookupError, TypeError):
                continue  # the job has just finished, or the file is damaged
            if result.is_relative_to(results.resolve()):
                yield cls(file.parent, result), recipe

    def announce(self, recipe: Recipe) -> None:
        """Make the job known to `padbench status`, which lists it as waiting until it starts."""
        summary = {"recipe": recipe.model_dump(mode="json"), "result": str(self.result_folder)}
        with writing_to_cache():
            write_text(self.folder / SUMMARY, json.dumps(summary))

    def write_spec(self, spec: JobSpec) -> None:
        """Store what the worker is to do, and forget the failure of any earlier attempt."""
        self.announce(spec.job.recipe)
        with writing_to_cache():
            write_text(self.spec_file, spec_as_json(spec))
        self._failure_file.unlink(missing_ok=True)

    def read_spec(self) -> JobSpec:
        return spec_from_json(self.spec_file.read_bytes())

    @property
    def is_running(self) -> bool:
        try:
            with self.lock.acquire(timeout=0):
                return False
        except Timeout:
            return True

    def read_failure(self) -> JobFailure | None:
        """Return why the last attempt failed, if it did."""
        with suppress(FileNotFoundError, ValidationError):
            return JobFailure.model_validate_json(self._failure_file.read_bytes())
        return None

    def write_failure(self, failure: JobFailure) -> None:
        with suppress(OSError):  # the failure may be a full disk
            write_text(self._failure_file, failure.model_dump_json())

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
