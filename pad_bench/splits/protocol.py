"""The protocol file. docs/protocols.md describes each key."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pad_bench.api import UserError
from pad_bench.api.errors import invalid

AS_DISTRIBUTED = "/as-distributed"
"""Ends the name of an equalised test set's untreated twin."""


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Splitting(_Table):
    """Applies where the dataset has no such split of its own."""

    seed: int = 0
    test: float = Field(default=0.3, gt=0, lt=1)
    dev: float = Field(default=0.2, gt=0, lt=1)


class Folding(_Table):
    """One fold for each value that an attribute has among the attacks."""

    each: str
    train_on: Literal["this", "others"]
    order: list[str] = []


class Headline(_Table):
    metric: str = "acer"
    attack: Literal["all", "mean"] = "all"


class Equalise(_Table):
    """Brings each test set's faces to `share` of its smaller class's size, and through JPEG."""

    share: float = Field(gt=0, le=1)
    quality: int = Field(ge=1, le=100)


class Protocol(_Table):
    name: str
    version: int
    summary: str = ""
    demo: str = "demo"
    benchmark: list[str] = []
    frames: int = Field(10, ge=1, le=1000)
    subject_disjoint: bool = True
    threshold: Literal["dev-eer", "dev-bpcer"] = "dev-eer"
    headline: Headline = Headline()
    select: dict[str, list[str]] = {}
    split: Splitting = Splitting()
    folds: Folding | None = None
    tests: Literal["one", "each-attack"] = "one"
    equalise: Equalise | None = None
    known_overlaps: dict[str, list[tuple[str, str]]] = {}

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.tests == "each-attack" and (self.folds or self.headline.attack != "mean"):
            raise ValueError(
                "tests = 'each-attack' takes no folds, and a headline of attack 'mean'"
            )
        if self.equalise and self.tests != "each-attack":
            raise ValueError("equalise needs tests = 'each-attack'")
        return self


def read_protocol(file: Path) -> Protocol:
    try:
        return Protocol.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{file} is not valid TOML in UTF-8: {error}.") from error
    except ValidationError as error:
        raise invalid(f"protocol {file}", error) from error
