"""What the launcher and a worker tell each other, as JSON."""

from pathlib import Path

from pydantic import BaseModel

from pad_bench.api import Sample
from pad_bench.results.record import Recipe


class Order(BaseModel, frozen=True):
    """All that a worker needs to run one job."""

    recipe: Recipe
    code: str
    device: str
    train: list[Sample]
    dev: list[Sample]
    tests: dict[str, list[Sample]]
    crops: dict[str, Path]
    """Each readable sample's file in the crop cache, by id."""
    checkpoints: Path
    models: Path
    result: Path


class Event(BaseModel, frozen=True):
    """One line of a worker's output: its progress, or why it stopped."""

    progress: tuple[str, int, int] | None = None
    mistake: str | None = None
    """The message of a UserError."""
    failure: str | None = None
