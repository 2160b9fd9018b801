"""The model card of an exported file. It must never hold a face, a sample's id or a path."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError, model_validator

from pad_bench.api import Crop, UserError
from pad_bench.inference.model_facts import ModelFacts
from pad_bench.inference.operating_point import DevScores
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.settings import Preprocessing

FORMAT = 1
"""The version of exported files. Increase it only together with a tested migration."""
MAX_CROP_SIZE = 4096
MAX_CROP_SCALE = 100


class Rate(BaseModel, frozen=True):
    """One metric on one of the run's test sets, as a fraction with its 95% interval."""

    test_set: str
    attack: str
    """A species, or `all`."""
    metric: str
    value: float
    low: float | None
    high: float | None
    weak: bool
    errors: int | None = None
    samples: int | None = None
    """The samples that a plain rate counts its `errors` among."""


class SelfCheck(BaseModel, frozen=True):
    """The model's scores of two test patterns, which it must give again whenever it is loaded."""

    scores: list[float | None] = Field(min_length=2, max_length=2)
    score_range: float
    """The range of its scores on the run's data, which is the scale for a tolerance."""


class ModelCard(ModelFacts, frozen=True):
    """Describes an exported model to its users, and holds the settings that it needs to score."""

    format: int = FORMAT
    padbench_version: str
    plugin: str
    """The module or the file name of the plugin that has the detector's code."""
    preset: str
    protocol: str
    incomplete: bool
    trained_on: dict[str, int]
    """The number of training samples of each class."""
    tested_people: int
    rates: list[Rate]
    crop: Crop
    frames: int = Field(ge=1, le=1000)
    equalising: Equalising | None
    crop_version: int
    options: dict[str, Any]
    file_options: list[str]
    """The options that name a file. Their values are the files' names."""
    self_check: SelfCheck
    checksums: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of every other member of a `.padbench` file."""

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(self.crop, self.frames, self.equalising, self.takes_pairs)

    @model_validator(mode="after")
    def _limit_the_crop(self) -> "ModelCard":
        sides = (self.crop.size, self.preprocessing.stored_side)
        if not (0 < min(sides) <= max(sides) <= MAX_CROP_SIZE):
            raise ValueError(f"its crops are not of 1 to {MAX_CROP_SIZE} pixels")
        if not 0 < self.crop.scale <= MAX_CROP_SCALE:
            raise ValueError(f"its crops are not of up to {MAX_CROP_SCALE} times the face's size")
        return self


class Description(NamedTuple):
    """All that an exported file holds besides the model itself."""

    card: ModelCard
    dev_scores: DevScores


def damaged_file_error(file: Path, cause: str) -> UserError:
    return UserError(f"{file} cannot be loaded: {cause}. Copy or export it again.")


def parse_description(file: Path, card: str | bytes, dev_scores: str | bytes) -> Description:
    """Read the two JSON texts of an exported file."""
    try:
        if json.loads(card)["format"] > FORMAT:
            raise UserError(f"{file} was written by a newer padbench. Upgrade to load it.")
        return Description(
            ModelCard.model_validate_json(card), DevScores.model_validate_json(dev_scores)
        )
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        cause = f"its model card is invalid ({place}: {problem['msg']})"
        raise damaged_file_error(file, cause) from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged_file_error(file, "its model card is damaged") from error
