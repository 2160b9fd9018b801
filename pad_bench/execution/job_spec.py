"""What the launcher and a worker tell each other, as JSON."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pad_bench.api import Sample
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.results.record import Recipe


def visible_to_fit(samples: list[Sample], learning: str) -> list[Sample]:
    """The samples that a detector's `fit` may see."""
    classes = {"supervised": (False, True), "one-class": (False,), "frozen": ()}[learning]
    return [sample for sample in samples if sample.is_attack in classes]


class ModelProvenance(BaseModel, frozen=True):
    """Where a model's data, code and files lay. Kept beside it, as results name no place."""

    data: list[str] = []
    plugins: list[Path] = []
    options: dict[str, Any] = {}


class JobSpec(BaseModel, frozen=True):
    """All that a worker needs to run one job."""

    recipe: Recipe
    code: str
    options_digest: str
    origin: ModelProvenance
    train: list[Sample]
    dev: list[Sample]
    tests: dict[str, list[Sample]]
    digests: dict[str, str]
    """The digest of each sample's bytes, by id."""
    preprocessings: list[Preprocessing]
    """One model is trained and tested with each. The last one's figures are ranked."""
    features: Path
    models: Path
    result: Path


class Event(BaseModel, frozen=True):
    """One line of a worker's output: its progress, or why it stopped."""

    progress: tuple[str, int, int] | None = None
    mistake: str | None = None
    """The message of a UserError."""
    failure: str | None = None

    @property
    def cause(self) -> str | None:
        return self.mistake or self.failure
