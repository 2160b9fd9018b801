"""The schema of a protocol's TOML file. docs/protocols.md explains how to write one."""

from pathlib import Path, PurePosixPath
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from pad_bench.api import Sample, UserError
from pad_bench.metrics.threshold_rules import DEFAULT_BPCER_PERCENT, ThresholdRule, parse_threshold
from pad_bench.storage import digest
from pad_bench.tabular.vocabulary import RESERVED_NAMES
from pad_bench.toml_files import read_toml

AS_DISTRIBUTED_SUFFIX = "/as-distributed"
"""The suffix that names the copy of an equalised test set that is left as distributed."""
EQUALISED_SUFFIX = "+equalised"
"""The suffix that `--equalise` adds to a protocol's name."""
OWN_THRESHOLD_SUFFIX = "+own-threshold"
"""The suffix that `run --threshold` adds to a protocol's name, after any other."""
BOTH_ROLES = "both"
"""The name of a test set of attempts, which has those of the criminals and of the accomplices."""

DESCRIPTIVE_KEYS = {
    "summary",
    "demo",
    "benchmark",
    "benchmark_only",
    "known_overlaps",
    "known_shared_subjects",
}
"""The keys of a protocol file that cannot change a score or a metric."""

Selection = dict[str, list[str]]
"""The values to keep, by attribute name. Samples that lack the attribute are kept too."""


class _Table(BaseModel):
    """The base class of the file's TOML tables. It refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class SplitRule(_Table):
    """How to create a test or dev split if the dataset has none of its own."""

    seed: int = 0
    """The seed that decides which samples are held out. Training seeds never change the split."""
    test: float = Field(default=0.3, gt=0, lt=1)
    """The share of each species, and of the bona fide samples, that becomes the test set."""
    dev: float = Field(default=0.2, gt=0, lt=1)
    """The share of the training samples that becomes the dev set."""


class FoldRule(_Table):
    """Asks for folds that test unseen attacks, one for each value of an attribute."""

    each: str
    """The attribute: `attack` for the species, or any other that has one value per species."""
    train_on: Literal["this", "others"]
    """Whether a fold trains on the attacks with its value, or on the others. It tests the rest."""
    order: list[str] = []
    """The values whose folds come first, in this order. The others follow alphabetically."""


class DomainRule(_Table):
    """Asks for one fold for each domain, which holds out that domain's samples of both classes."""

    each: str
    """The attribute whose values are the domains, such as `domain` or `phone`."""
    train_category: str | None = None
    """The only attack category to train on, or None to train on all attacks.

    If it is set, only the domains that have attacks of another category get a fold.
    """


class Restriction(_Table):
    """Selections that are applied to the sets of each fold, after the data has been split."""

    train: Selection = {}
    """The selection for the train set and the dev set."""
    test: Selection = {}
    """The selection for the test sets."""


class Lists(_Table):
    """The names of the dataset's official lists of samples, to use instead of its splits."""

    train: str
    """The list to train on. The dev set is split off from it."""
    tests: dict[str, str] = Field(min_length=1)
    """The list for each test set, by the test set's name."""


class Headline(_Table):
    """The metric by which the protocol ranks detectors."""

    metric: str = "acer"
    """The name of a registered metric."""
    attack: Literal["all", "mean"] = "all"
    """`all` computes the metric once, on all attacks. `mean` averages it over the species.

    With `all`, ACER uses the APCER of the worst species.
    """


class EqualiseRule(_Table):
    """How to bring the faces of both classes to the same resolution and JPEG encoding."""

    share: float = Field(default=0.5, gt=0, le=1)
    """The factor that gives the common face size.

    It multiplies the lowest 5th percentile of the face size that either class has in any set.
    """
    quality: int = Field(default=75, ge=1, le=100)
    """The JPEG quality that every crop is compressed with."""


class Protocol(_Table):
    """The rules of an experiment: its folds, how its threshold is fixed, and its headline.

    At most one of `folds`, `domains`, `lists` and `tests` may be set. Without any of them, there
    is one fold with one test set.
    """

    name: str
    """The name under which the protocol's results are stored and shown."""
    version: int
    """A number for the author to raise after any change that would alter the results."""
    summary: str = ""
    """A description in one line."""
    demo: str = "demo"
    """The built-in dataset to fall back on when there is no other data."""
    benchmark: list[str] = []
    """The registered datasets to use without `--data`. A run on only some of them is incomplete."""
    benchmark_only: bool = False
    """Whether to refuse any data other than the `benchmark` datasets."""
    frames: int = Field(10, ge=1, le=1000)
    """The number of frames to take from each video or folder of frames."""
    subject_disjoint: bool = True
    """Whether to refuse a fold whose sets share a subject. If False, that only gives a caveat."""
    threshold: str = "dev-eer"
    """The rule that fixes the threshold on the dev set, such as `dev-eer` or `dev-apcer=1%`.

    With `own`, each run brings the threshold of a frozen model, and there is no train or dev set.
    """
    headline: Headline = Headline()
    """The metric that ranks detectors."""
    select: Selection = {}
    """The samples to use. This selection is applied before the data is split."""
    restrict: Restriction = Restriction()
    """Further selections, one for the train and dev sets and one for the test sets."""
    split: SplitRule = SplitRule()
    """The seed and the sizes of the splits that the dataset lacks."""
    folds: FoldRule | None = None
    """The rule for folds that hold out attacks, if the protocol has such folds."""
    domains: DomainRule | None = None
    """The rule for folds that hold out domains, if the protocol has such folds."""
    lists: Lists | None = None
    """The official lists to train and test on, if the protocol uses them instead of splits."""
    tests: Literal["one", "each-attack"] = "one"
    """Whether to make one test set, or one for each species of each dataset."""
    pairs: bool = False
    """Whether each sample is an attempt: a document together with one trusted live photo."""

    equalise: EqualiseRule | None = None
    """How to equalise the train, dev and test images, or None to use them as distributed."""
    known_overlaps: dict[str, list[tuple[str, str]]] = {}
    """The pairs of identical files that an official split separates, by the dataset's name.

    Each file is named by its stem. Such a pair gives a caveat instead of an error.
    """
    known_shared_subjects: list[str] = []
    """The datasets whose official split has subjects on both sides, or single such subjects.

    A subject's name must start with its dataset's name, as in `nuaa-0001`. Such a subject gives a
    caveat instead of an error.
    """

    @property
    def rules_digest(self) -> str:
        """A digest of the keys that can change a score. Comparable runs have the same digest.

        Keys that have their default value are left out, so that adding an optional key to this
        class invalidates no stored job. For the same reason, a default must never change.
        """
        rules = self.model_dump(mode="json", exclude=DESCRIPTIVE_KEYS, exclude_defaults=True)
        return digest(rules)

    @property
    def test_set_name(self) -> str:
        """The name of a fold's test set, if it has only one."""
        return BOTH_ROLES if self.pairs else "test"

    @property
    def threshold_rule(self) -> ThresholdRule | None:
        """The rule that `threshold` names, or None if each run brings its own threshold."""
        return None if self.threshold == "own" else parse_threshold(self.threshold, "attack")

    def with_threshold_rule(self, rule: ThresholdRule) -> Self:
        """Return the protocol with this rule. If that changes it, its name gets the rule's too."""
        if rule == self.threshold_rule:
            return self
        changes = {"name": f"{self.name}+{rule.name}", "threshold": _stored_name(rule)}
        return self.model_copy(update=changes)

    def is_known_shared_subject(self, datasets: list[str], subject: str) -> bool:
        """Return whether `known_shared_subjects` covers this subject of one of these datasets."""
        known = self.known_shared_subjects
        for dataset in datasets:
            if subject.startswith(f"{dataset}-") and (dataset in known or subject in known):
                return True
        return False

    def is_known_overlap(self, datasets: list[str], one: Sample, other: Sample) -> bool:
        """Return whether an official split is known to separate these two identical files.

        That is so if `known_overlaps` lists the pair, or if they show only known shared subjects.
        """
        subjects = {*one.subjects, *other.subjects}
        if subjects and all(
            self.is_known_shared_subject(datasets, subject) for subject in subjects
        ):
            return True
        stems = {PurePosixPath(sample.id).stem.lower() for sample in (one, other)}
        for dataset in datasets:
            for first_stem, second_stem in self.known_overlaps.get(dataset, []):
                if stems == {first_stem.lower(), second_stem.lower()}:
                    return True
        return False

    @field_validator("threshold")
    @classmethod
    def _spell_the_threshold_one_way(cls, text: str) -> str:
        if text.lower() == "own":
            return "own"
        try:
            rule = parse_threshold(text, "attack")
        except UserError as error:
            raise ValueError(str(error).removesuffix(".")) from error
        if rule.kind == "given":
            raise ValueError(
                "a number fits the scores of one model only. Write 'own', and give the number to "
                "`padbench run --threshold`"
            )
        return _stored_name(rule)

    @model_validator(mode="after")
    def _check_keys_are_compatible(self) -> Self:
        if self.tests == "each-attack" and (self.folds or self.headline.attack != "mean"):
            raise ValueError(
                "tests = 'each-attack' takes no folds, and needs a headline with attack = 'mean'"
            )
        alternatives = [self.folds, self.domains, self.lists, self.tests != "one"]
        if sum(bool(alternative) for alternative in alternatives) > 1:
            raise ValueError("folds, domains, lists and tests = 'each-attack' exclude each other")
        if self.pairs and (self.lists or self.tests != "one" or not self.subject_disjoint):
            raise ValueError(
                "pairs exclude lists, tests = 'each-attack' and subject_disjoint = false"
            )
        if self.lists and (
            self.headline.attack != "all" or RESERVED_NAMES & self.lists.tests.keys()
        ):
            raise ValueError(
                "lists need a headline with attack = 'all', and no test set named all or mean"
            )
        if self.name in RESERVED_NAMES:
            raise ValueError(f"tables use {self.name!r} for summaries, so it cannot be the name")
        if self.benchmark_only and not self.benchmark:
            raise ValueError("benchmark_only needs a benchmark")
        return self


def _stored_name(rule: ThresholdRule) -> str:
    """Return the one spelling of a rule in a protocol, so that equal rules have equal digests."""
    return "dev-bpcer" if rule == ThresholdRule("bpcer", DEFAULT_BPCER_PERCENT) else rule.name


def read_protocol(file: Path) -> Protocol:
    return read_toml(Path(file), Protocol, "protocol")
