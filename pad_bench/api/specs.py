"""What plugins register. A spec names its code as "module:Name", so listing imports none of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class DetectorSpec:
    name: str
    summary: str
    code: str
    """A class that implements `Detector`."""
    learning: Literal["supervised", "one-class", "frozen"] = "supervised"
    """A one-class detector's `fit` gets no attack, and a frozen one's is never called."""


@dataclass(frozen=True)
class DatasetSpec:
    name: str
    summary: str
    code: str
    """A class that implements `Adapter`."""
    built_in: bool = False
    """Needs no path from the user: `load` gets a cache folder to keep its files in."""


@dataclass(frozen=True)
class ProtocolSpec:
    name: str
    summary: str
    file: Path
    """The protocol's TOML file."""


@dataclass(frozen=True)
class MetricSpec:
    name: str
    summary: str
    code: str
    """A function from `pad_bench.metrics.Evaluation` to a fraction."""
    least_attacks: int = 0
    """With fewer scored attacks of a species, the figure is marked as under-resolved."""
