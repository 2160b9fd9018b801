"""The types that describe a dataset and its samples."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Final, Literal, NamedTuple, Protocol, Self

Split = Literal["train", "dev", "test"]

ROLES = ("accomplice", "criminal")
"""The roles of a morph's first and second subject.

The accomplice applies for the document, and the criminal then uses it.
"""

ROLE: Final = "role"
"""The attribute of a morph's attempt that says whom its live photo shows."""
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


@dataclass(frozen=True)
class Pair:
    """Says that a sample, as a document, meets a trusted live photo of someone whom it shows."""

    document: str
    """The id of the sample. If it is a morph, its first subject is the accomplice."""

    live_photo: Sample
    """The live photo, whose one subject is the person in it."""

    morph_sources: Sequence[Path] | None = None
    """Those of the morph's source photos that are at hand, or None if its sources are unknown."""

    same_sitting: bool = False
    """True if the live photo may have been taken together with the document or its source."""

    attributes: Mapping[str, str] = field(default_factory=dict)
    """The facts about this pair that the document does not have itself."""

    place: str = ""
    """Where the user has listed the pair, such as a manifest's line, for error messages."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt(Sample):
    """A document together with one live photo. padbench makes one from each `Pair`.

    The fields of `Sample` describe the document, so whatever takes a sample sees just that.
    """

    document_id: str
    live_photo: Sample

    @classmethod
    def of(cls, sample: Sample, document_id: str, live_photo: Sample) -> Self:
        values = {each.name: getattr(sample, each.name) for each in fields(Sample)}
        return cls(**values, document_id=document_id, live_photo=live_photo)


def attempt_id(document: Sample, live_photo: Sample) -> str:
    return f"{document.id} + {live_photo.id}"


def document_id(sample: Sample) -> str:
    """Return the id of an attempt's document, or any other sample's own id."""
    return sample.document_id if isinstance(sample, Attempt) else sample.id


def live_photos_of(samples: Iterable[Sample]) -> list[Sample]:
    """Return the live photos of those samples that are attempts, each photo once."""
    photos = (sample.live_photo for sample in samples if isinstance(sample, Attempt))
    return list({photo.id: photo for photo in photos}.values())


def one_per_document(samples: Iterable[Sample]) -> list[Sample]:
    """Return the samples with only one of the attempts of each document."""
    return list({document_id(sample): sample for sample in samples}.values())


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

    pairs: Callable[[Sequence[Sample]], Iterable[Pair]] | None = None
    """Returns the live photos that the samples meet. Only a protocol of pairs calls it.

    It gets the dataset's samples, including any bona fide ones that were borrowed.
    """

    is_release: bool = False
    """True for a copy of a published dataset. Having `expected` counts implies it."""

    @property
    def parts(self) -> Sequence[DatasetPart]:
        """The datasets that this one consists of. An uncombined dataset is its own only part."""
        is_release = self.is_release or bool(self.expected)
        return self.combined_from or [DatasetPart(self.name, self.simulated, is_release)]

    def part_of(self, sample: Sample) -> str:
        """Return the name of the part that a sample comes from."""
        return sample.attributes["dataset"] if len(self.parts) > 1 else self.name


class Adapter(Protocol):
    """Reads one kind of dataset from disk."""

    def recognises(self, path: Path) -> bool: ...

    def load(self, path: Path) -> Dataset: ...
