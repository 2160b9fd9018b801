"""The run record."""

import json
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any, Literal

from pydantic import BaseModel

from pad_bench.splits.protocol import DESCRIPTIVE, Protocol
from pad_bench.storage import digest

FORMAT = 2
"""Records of format 1 open unchanged. docs/results.md says how their figures were defined."""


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
    caveats: list[str] = []
    """Further reasons to doubt the figures, such as people who may be on both sides."""
    all_seeds: list[int] = []
    """The seeds that its command asked for on every fold, so that a lost one is missed."""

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
    model: str | None = None
    """The folder of the model that scored it. In format 1, the record's one model scored all."""
    crop_size: int | None = None
    """The side of that model's crops. In format 1, it is that of the detector's options."""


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
    """Training samples that showed no face. In format 1, also those that could not be read."""
    faceless_dev_bona_fides: int = 0
    """The dev set's bona fide non-responses that are the face finder's, and not the detector's."""
    model: str
    """The ranked model's folder, within the models folder."""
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


def sets_by_model(record: Record) -> list[dict[str, ScoredSet]]:
    """The test sets by name, in groups that share their model and their preprocessing."""
    groups: dict[object, dict[str, ScoredSet]] = {}
    for name, scored in record.test_sets.items():
        groups.setdefault((scored.model, scored.face), {})[name] = scored
    return list(groups.values())
