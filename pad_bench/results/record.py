"""The run record."""

import json
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any, Literal

from pydantic import BaseModel

from pad_bench.splits.protocol import DESCRIPTIVE, Protocol
from pad_bench.storage import digest

FORMAT = 1


class Recipe(BaseModel, frozen=True):
    """All that is settled before a job starts."""

    key: str
    """Hashed from all that can change the scores."""
    run_key: str
    """The same without the fold and the seed."""
    detector: str
    learning: Literal["supervised", "one-class", "frozen"]
    source_digest: str
    preset: str
    changed_options: list[str]
    """The options that differ from the preset's."""
    options: dict[str, Any]
    protocol: Protocol
    protocol_digest: str
    dataset: str
    data_digest: str
    simulated: bool
    incomplete: str | None
    fold: str
    all_folds: list[str]
    untested: list[str]
    """Unseen species that could not be tested on unseen subjects."""
    seed: int
    role: Literal["detector", "entered", "floor"] = "detector"
    """Scores may also be another system's, or those of a cue that is not the attack."""
    files: dict[str, str] = {}
    """The names of the user's own `plugin` and `protocol` files."""
    known_leaks: list[str] = []
    """The overlaps of an official split that its protocol tolerates."""

    @property
    def changes(self) -> str:
        """The changed options, for a title."""
        return "".join(f", {n}={shown_value(self.options.get(n))}" for n in self.changed_options)

    @property
    def label(self) -> str:
        """The detector and its changed options."""
        return self.detector + self.changes

    @property
    def rules(self) -> str:
        return rules_of(self.protocol)


class ScoredSet(BaseModel, frozen=True):
    """A test set's score file, and that of the dev set under the same treatment."""

    test: str
    dev: str
    face: int | None = None
    """The size that faces were equalised to, in pixels."""


class Record(BaseModel, frozen=True):
    format: int = FORMAT
    recipe: Recipe
    finished: datetime
    device: str
    versions: dict[str, str]
    seconds: dict[str, float]
    scored_frames: int | None = None
    parameters: int | None = None
    trained_on: dict[str, int]
    """The number of samples of each class."""
    left_out: list[str]
    """Training samples that could not be read or showed no face."""
    model: str
    """The weights' folder, within the models folder."""
    notes: list[str]
    warnings: list[str]
    """What the detector said of its fit."""
    test_sets: dict[str, ScoredSet]
    checksums: dict[str, str]
    """Each score file's SHA-256."""
    seal: str | None = None
    """A digest of all the other keys, as they are written."""

    def with_recipe(self, **changes: object) -> "Record":
        return self.model_copy(update={"recipe": self.recipe.model_copy(update=changes)})


def rules_of(protocol: Protocol) -> str:
    """Equal for equal protocols, which the stored digest is only within one release."""
    return digest(protocol.model_dump(mode="json", exclude=DESCRIPTIVE))


def shown_value(value: object) -> str:
    """An option as --set takes it. A file goes by its name alone, as its folder may be private."""
    if isinstance(value, str):
        return PureWindowsPath(value).name if PureWindowsPath(value).root else value
    return json.dumps(value)
