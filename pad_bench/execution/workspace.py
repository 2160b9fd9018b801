"""An unfinished job's folder in the cache: its order, log and checkpoints, and how it stands."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from pad_bench.execution.job_spec import Event, JobSpec
from pad_bench.results.record import Recipe
from pad_bench.storage import cache_folder, digest, write_text, writing_to_cache


class Ticket(BaseModel, frozen=True):
    recipe: Recipe
    result: Path


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.order, self.log = folder / "order.json", folder / "log.txt"
        self.trainings = folder / "trainings"
        """Holds a folder for each of the job's models, with its state and checkpoints."""
        self.slurm_id = folder / "slurm-id.txt"
        self._ticket, self._outcome = folder / "ticket.json", folder / "outcome.json"
        # Held by the worker, so it ends with it. Outside the folder, which goes when it is done.
        self.lock = FileLock(folder.with_suffix(".lock"))

    @classmethod
    def of(cls, result: Path) -> "Workspace":
        return cls(cache_folder().absolute() / "jobs" / digest(str(result.resolve()))[:16])

    @classmethod
    def below(cls, results: Path) -> Iterator[tuple["Workspace", Ticket]]:
        """Those whose result is to lie in this folder."""
        for file in sorted(cache_folder().glob("jobs/*/ticket.json")):
            with suppress(FileNotFoundError, ValidationError):  # just finished, or cut short
                ticket = Ticket.model_validate_json(file.read_bytes())
                if ticket.result.is_relative_to(results.resolve()):
                    yield cls(file.parent), ticket

    def enlist(self, recipe: Recipe, result: Path) -> None:
        ticket = Ticket(recipe=recipe, result=result.resolve())
        with writing_to_cache():
            write_text(self._ticket, ticket.model_dump_json())

    def place(self, order: JobSpec) -> None:
        self.enlist(order.recipe, order.result)
        with writing_to_cache():
            write_text(self.order, order.model_dump_json())
        self.set_outcome(None)

    @property
    def running(self) -> bool:
        try:
            with self.lock.acquire(timeout=0):
                return False
        except Timeout:
            return True

    @property
    def outcome(self) -> Event | None:
        """Why it failed last time."""
        with suppress(FileNotFoundError, ValidationError):
            return Event.model_validate_json(self._outcome.read_bytes())
        return None

    def set_outcome(self, event: Event | None) -> None:
        if event:
            with suppress(OSError):  # the failure may be a full disk
                write_text(self._outcome, event.model_dump_json())
        else:
            self._outcome.unlink(missing_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
