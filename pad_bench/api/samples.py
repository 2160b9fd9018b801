"""What a dataset is made of."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal, NamedTuple, Protocol

Split = Literal["train", "dev", "test"]
ANY: Final = "all"
"""In a `Count`: whatever the split, or whatever the class."""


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
    face_frame: tuple[int, int] | None = None
    """The width and height of the frame that the box was measured in, if not the sample's own."""

    @property
    def is_attack(self) -> bool:
        return self.species is not None

    def attribute(self, name: str) -> str | None:
        """The value that protocols select by. `attack` is the species."""
        return self.species if name == "attack" else self.attributes.get(name)


class Count(NamedTuple):
    """How many samples a release has. The species None is bona fide."""

    split: Split | Literal["all"] | None
    species: str | None
    number: int

    def found_in(self, samples: Iterable[Sample]) -> int:
        return sum(
            self.split in (ANY, s.split) and self.species in (ANY, s.species) for s in samples
        )


class DatasetPart(NamedTuple):
    """One of the datasets that padbench has combined for a run."""

    name: str
    simulated: bool
    is_release: bool
    """True for a copy of a published dataset, as opposed to a user's own data."""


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
    expected: Sequence[Count] = ()
    """The counts of the published release, for `padbench data check`."""
    missing: Sequence[str] = ()
    unlisted: Sequence[str] = ()
    """For `padbench data check`: what the release has and the copy lacks, and the reverse."""
    lists: Callable[[str], Collection[str]] | None = None
    """From the name of an official list to the ids in it, for protocols that name lists."""
    combined_from: Sequence[DatasetPart] = ()
    """The datasets that this one was combined from. padbench sets it; adapters leave it empty."""

    @property
    def parts(self) -> Sequence[DatasetPart]:
        """The datasets that this one consists of. An uncombined dataset is its own only part."""
        return self.combined_from or [DatasetPart(self.name, self.simulated, bool(self.expected))]

    def part_of(self, sample: Sample) -> str:
        """Return the name of the part that a sample comes from."""
        return sample.attributes["dataset"] if len(self.parts) > 1 else self.name


class Adapter(Protocol):
    """Reads one kind of dataset from disk."""

    def recognises(self, path: Path) -> bool: ...

    def load(self, path: Path) -> Dataset: ...
