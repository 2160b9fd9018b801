"""What a dataset is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

Split = Literal["train", "dev", "test"]


class Box(NamedTuple):
    """A face in pixels of the upright frame, from the top left corner."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class Sample:
    """One presentation: a video, a folder of frames or a still."""

    id: str
    path: Path
    species: str | None = None
    """The attack species, or None for bona fide."""
    subjects: tuple[str, ...] = ()
    """Two for a morph, none if unknown. One name means one person throughout a run."""
    split: Split | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    """Such as `category`, `domain` and `device`."""
    face: Box | Literal["detect", "whole"] = "detect"
    """Where the face is. `whole` marks a ready crop."""

    @property
    def is_attack(self) -> bool:
        return self.species is not None

    def attribute(self, name: str) -> str | None:
        """The value that protocols select by. `attack` is the species."""
        return self.species if name == "attack" else self.attributes.get(name)


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: Sequence[Sample]
    simulated: bool = False
    incomplete: str | None = None
    """How much of the benchmark this copy is, if not all of it. Every table says so."""
    notes: Sequence[str] = ()
    """What the user should be told about this copy when a run starts."""
    bona_fide_from: Sequence[str] = ()
    """If it has no bona fide samples, it takes those of the first of these datasets in the run."""


class Adapter(Protocol):
    """Reads one kind of dataset from disk."""

    def recognises(self, path: Path) -> bool: ...

    def load(self, path: Path) -> Dataset: ...
