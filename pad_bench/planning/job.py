"""A job, the unit of work that planning produces and a worker runs."""

from dataclasses import dataclass
from pathlib import Path

from pad_bench.results.record import Recipe
from pad_bench.splits.fold import Fold


@dataclass(frozen=True)
class Job:
    """One fold and one seed of a run."""

    recipe: Recipe
    fold: Fold
    folder: Path
    """Where the job's result is stored. The folder exists only once the job has finished."""

    @property
    def done(self) -> bool:
        return self.folder.exists()
