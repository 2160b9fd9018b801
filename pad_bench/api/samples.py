"""The types that describe a dataset and its samples."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal, NamedTuple, Protocol

Split = Literal["train", "dev", "test"]
ANY: Final = "all"
"""Stands for any split or any species in a `Count`."""


class Box(NamedTuple):
    """A face's position and size, in pixels from the top left corner of the upright frame."""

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
    """The people shown: two for a morph, none if unknown. A name means one person in a run."""
    split: Split | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    """Other facts that protocols can select by, such as `category`, `domain` and `device`."""
    face: Box | Literal["detect", "whole"] = "detect"
    """The face's box. `detect` has padbench find it, and `whole` says the image is a crop."""
    face_frame: tuple[int, int] | None = None
    """The width and height of the frame that the box was measured in, if not the sample's own."""

    @property
    def is_attack(self) -> bool:
        return self.species is not None

    def attribute(self, name: str) -> str | None:
        """Return the value of an attribute. The attribute `attack` is the species."""
        return self.species if name == "attack" else self.attributes.get(name)


class Count(NamedTuple):
    """The number of samples in one split and species of a release. Species None is bona fide."""

    split: Split | Literal["all"] | None
    species: str | None
    number: int

    def found_in(self, samples: Iterable[Sample]) -> int:
        """Count the samples that have this split and species. `ANY` matches them all."""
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
    """The samples that an adapter has read, and what is known about this copy of them."""

    name: str
    samples: Sequence[Sample]
    simulated: bool = False
    incomplete: str | None = None
    """What this copy lacks, if it is only a part of the dataset. Every table shows the text."""
    notes: Sequence[str] = ()
    """What the user should be told about this copy when a run starts."""
    bona_fide_from: Sequence[str] = ()
    """The datasets that can supply the bona fide samples, if this one has only attacks."""
    expected: Sequence[Count] = ()
    """The counts of the published release, for `padbench data check`."""
    missing: Sequence[str] = ()
    """The files that the release has and this copy lacks, for `padbench data check`."""
    unlisted: Sequence[str] = ()
    """The files that this copy has and the release lacks, for `padbench data check`."""
    lists: Callable[[str], Collection[str]] | None = None
    """Returns the sample ids in one of the publisher's lists, for protocols that name lists."""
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
