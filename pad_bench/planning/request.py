"""A run request, from which planning starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pad_bench.datasets.sources import DataSource


@dataclass(frozen=True)
class RunRequest:
    """One run as the user or a suite asks for it. The fields are the options of `padbench run`."""

    detector: str
    protocol: str | Path
    data: Sequence[DataSource] = ()
    preset: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    seeds: Sequence[int] = (0,)
    folds: Sequence[str] = ()
    equalise: bool = False
    name: str | None = None
    threshold: float | None = None
