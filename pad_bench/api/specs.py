"""What plugins register. A spec names its code as "module:Name", so listing imports none of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

Learning = Literal["supervised", "one-class", "frozen"]


@dataclass(frozen=True)
class DetectorSpec:
    name: str
    summary: str
    code: str
    """A class that implements `Detector`."""
    learning: Learning = "supervised"
    """A one-class detector's `fit` gets no attack, and a frozen one's is never called."""
    deterministic: bool = False
    """Its fit has no randomness, so that all seeds give the same scores."""
    feature_cache: str = ""
    """Detectors of one package that give the same name here share their feature cache."""

    def __post_init__(self) -> None:
        if self.learning not in get_args(Learning):
            raise ValueError(f"learning is {self.learning!r}, not one of {get_args(Learning)}")


@dataclass(frozen=True)
class DatasetSpec:
    name: str
    summary: str
    code: str
    """A class that implements `Adapter`."""
    built_in: bool = False
    """Needs no path from the user: `load` gets a cache folder to keep its files in."""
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
    """A function from a `pad_bench.metrics.Evaluation` to fractions: `Values` or a `Point`.

    If the name ends in a percentage, as `apcer@bpcer=5` does, that is its second argument.
    """
    needs: Literal["scores", "threshold", "dev"] = "threshold"
    """It is left out where there is no fixed threshold, or no dev set."""
    higher_is_better: bool = False
    counts_non_responses: bool = False
    """As a headline it sees them. Other metrics get them as rejections there."""
    optimistic: bool = False
    """Tuned on the test scores, so it gets no interval and never ranks."""
