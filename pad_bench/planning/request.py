"""A run request, from which planning starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pad_bench.datasets.sources import DataSource
from pad_bench.metrics.threshold_rules import ThresholdRule
from pad_bench.registry.detectors import option_name


@dataclass(frozen=True)
class RunRequest:
    """One run as the user or a suite asks for it. The fields are the options of `padbench run`."""

    detector: str
    protocol: str | Path
    data: Sequence[DataSource] = ()
    preset: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    tune: Mapping[str, object] = field(default_factory=dict)
    seeds: Sequence[int] = (0,)
    folds: Sequence[str] = ()
    equalise: bool = False
    name: str | None = None
    threshold: ThresholdRule | None = None
    """A frozen model's own threshold, or a rule to use in place of the protocol's."""

    @property
    def own_threshold(self) -> float | None:
        """The number that `--threshold` gives, if it gives one."""
        if self.threshold is None or self.threshold.kind != "given":
            return None
        return self.threshold.given + 0.0  # which turns -0.0 into 0.0, so both are the same run

    def with_options(self, options: Mapping[str, object], tune: Mapping[str, object]) -> Self:
        """Return the request with these options set or tuned, whatever a suite says of them."""
        overridden = {option_name(name) for name in [*options, *tune]}

        def remaining(values: Mapping[str, object]) -> dict[str, object]:
            return {name: values[name] for name in values if option_name(name) not in overridden}

        return replace(
            self,
            options={**remaining(self.options), **options},
            tune={**remaining(self.tune), **tune},
        )
