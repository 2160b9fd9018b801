"""The specs that plugins register.

A spec names its code in a string of the form "module:Name", so that listing imports none of it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

Learning = Literal["supervised", "one-class", "frozen"]


@dataclass(frozen=True)
class DetectorSpec:
    name: str
    summary: str
    code: str
    """The location of a class that implements `Detector`."""
    learning: Learning = "supervised"
    """What `fit` gets: both classes, bona fide only, or for a frozen detector, no call at all."""
    deterministic: bool = False
    """True if training has no randomness, so that all seeds give the same scores."""
    feature_cache: str = ""
    """A name for the feature cache. Detectors of one package share the cache of one name."""
    uses_gpu: bool = True
    """False if the detector computes on the CPU alone. Its jobs then claim no GPU."""
    options: str = ""
    """The location of the class's `options_class`, if that can be imported far faster.

    A run is then planned without importing the detector itself.
    """

    takes_pairs: bool = False
    """True if the detector compares a document with a live photo, as a `PairDetector`."""

    def __post_init__(self) -> None:
        if self.learning not in get_args(Learning):
            raise ValueError(f"learning is {self.learning!r}, not one of {get_args(Learning)}")


@dataclass(frozen=True)
class RecogniserSpec:
    name: str
    summary: str
    code: str
    """The location of a class that implements `Recogniser`."""


@dataclass(frozen=True)
class DatasetSpec:
    name: str
    summary: str
    code: str
    """The location of a class that implements `Adapter`."""
    built_in: bool = False
    """True if the user gives no path. `load` then gets a folder in the cache for its files."""
    obtain: str = ""
    """How to get a copy, for `padbench list datasets`."""


@dataclass(frozen=True)
class ProtocolSpec:
    name: str
    summary: str
    file: Path
    """The protocol's TOML file."""


@dataclass(frozen=True)
class SuiteSpec:
    """Registers a grid of runs, such as those behind one table of a paper."""

    name: str
    summary: str
    file: Path
    """The suite's TOML file."""


@dataclass(frozen=True)
class MetricSpec:
    name: str
    summary: str
    code: str
    """The location of a function that takes an `Evaluation` and returns `Values` or a `Point`.

    If the metric's name ends in a percentage, as `apcer@bpcer=5` does, the function gets that as a
    second argument, in the form of a `Fraction`.
    """
    needs: Literal["scores", "threshold", "dev"] = "threshold"
    """What the metric needs. It is left out for scores that lack a fixed threshold or a dev set."""
    higher_is_better: bool = False
    counts_non_responses: bool = False
    """True if the metric handles samples without a score itself.

    Otherwise the headline counts those samples as rejected.
    """
    optimistic: bool = False
    """True if the metric is tuned on the test scores. It then gets no interval and never ranks."""
