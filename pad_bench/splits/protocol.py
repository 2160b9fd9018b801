"""The protocol file. docs/protocols.md describes each key."""

from pathlib import Path, PurePosixPath
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pad_bench.api import Sample
from pad_bench.storage import digest
from pad_bench.tabular.vocabulary import RESERVED
from pad_bench.toml_files import read_toml

AS_DISTRIBUTED = "/as-distributed"
"""Ends the name of an equalised test set's untreated twin."""
EQUALISED = "+equalised"
"""Ends the name of a protocol that `--equalise` was added to."""
DESCRIPTIVE_KEYS = {
    *("summary", "demo", "benchmark", "benchmark_only"),
    *("known_overlaps", "known_shared_subjects"),
}
"""The keys that change no figure."""

Selection = dict[str, list[str]]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class SplitRule(_Table):
    """Applies where the dataset has no such split of its own."""

    seed: int = 0
    test: float = Field(default=0.3, gt=0, lt=1)
    dev: float = Field(default=0.2, gt=0, lt=1)


class FoldRule(_Table):
    """One fold for each value that an attribute has among the attacks."""

    each: str
    train_on: Literal["this", "others"]
    order: list[str] = []


class DomainRule(_Table):
    """One fold for each value of an attribute. It holds out both classes with that value."""

    each: str
    train_category: str | None = None


class Restriction(_Table):
    """Selections within each fold. That of `train` applies to dev too."""

    train: Selection = {}
    test: Selection = {}


class Lists(_Table):
    """The dataset's official lists, in the place of its splits."""

    train: str
    tests: dict[str, str] = Field(min_length=1)


class Headline(_Table):
    metric: str = "acer"
    attack: Literal["all", "mean"] = "all"


class EqualiseRule(_Table):
    """Brings each test set's faces to `share` of its smaller class's size, and through JPEG."""

    share: float = Field(default=0.5, gt=0, le=1)
    quality: int = Field(default=75, ge=1, le=100)


class Protocol(_Table):
    name: str
    version: int
    summary: str = ""
    demo: str = "demo"
    benchmark: list[str] = []
    benchmark_only: bool = False
    frames: int = Field(10, ge=1, le=1000)
    subject_disjoint: bool = True
    threshold: Literal["dev-eer", "dev-bpcer"] = "dev-eer"
    headline: Headline = Headline()
    select: Selection = {}
    restrict: Restriction = Restriction()
    split: SplitRule = SplitRule()
    folds: FoldRule | None = None
    domains: DomainRule | None = None
    lists: Lists | None = None
    tests: Literal["one", "each-attack"] = "one"
    equalise: EqualiseRule | None = None
    known_overlaps: dict[str, list[tuple[str, str]]] = {}
    known_shared_subjects: list[str] = []

    @property
    def rules(self) -> str:
        """A digest of the keys that can change a score. Runs are comparable if theirs are equal.

        Keys that have their default value are left out, so that adding an optional key to this
        class invalidates no stored job. For the same reason, a default must never change.
        """
        rules = self.model_dump(mode="json", exclude=DESCRIPTIVE_KEYS, exclude_defaults=True)
        return digest(rules)

    def shares(self, datasets: list[str], subject: str) -> bool:
        """Whether an official split is known to have this person on both sides."""
        names = self.known_shared_subjects
        own = (name for name in datasets if subject.startswith(f"{name}-"))
        return any(name in names or subject in names for name in own)

    def declares(self, datasets: list[str], one: Sample, other: Sample) -> bool:
        """Whether an official split is known to separate these two copies of one file."""
        stems = {PurePosixPath(sample.id).stem.lower() for sample in (one, other)}
        pairs = (pair for name in datasets for pair in self.known_overlaps.get(name, []))
        people = {*one.subjects, *other.subjects}
        of_shared_people = bool(people) and all(self.shares(datasets, name) for name in people)
        return of_shared_people or any(stems == set(map(str.lower, pair)) for pair in pairs)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.tests == "each-attack" and (self.folds or self.headline.attack != "mean"):
            raise ValueError(
                "tests = 'each-attack' takes no folds, and a headline of attack 'mean'"
            )
        if sum(map(bool, [self.folds, self.domains, self.lists, self.tests != "one"])) > 1:
            raise ValueError("folds, domains, lists and tests = 'each-attack' exclude each other")
        if self.lists and (self.headline.attack != "all" or RESERVED & self.lists.tests.keys()):
            raise ValueError("lists need a headline of attack 'all', and no set named all or mean")
        if self.name in RESERVED:
            raise ValueError(f"tables use {self.name!r} for summaries, so it cannot be the name")
        if self.benchmark_only and not self.benchmark:
            raise ValueError("benchmark_only needs a benchmark")
        return self


def read_protocol(file: Path) -> Protocol:
    return read_toml(Path(file), Protocol, "protocol")
