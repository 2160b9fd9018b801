"""The hooks that a plugin in the `padbench` entry-point group can implement."""

from collections.abc import Iterable
from typing import Protocol

import pluggy

from pad_bench.api.specs import (
    DatasetSpec,
    DetectorSpec,
    MetricSpec,
    ProtocolSpec,
    RecogniserSpec,
    SuiteSpec,
)

API_VERSION = 1
"""The version of the plugin API. A plugin states the version it needs as `PADBENCH_API`.

Increase it only for a change that could break a plugin that follows the docs.
"""

hookspec = pluggy.HookspecMarker("padbench")
hookimpl = pluggy.HookimplMarker("padbench")


class Hooks(Protocol):
    """A plugin implements any of these as a module-level function marked `@hookimpl`."""

    @hookspec
    def padbench_datasets(self) -> Iterable[DatasetSpec]: ...

    @hookspec
    def padbench_protocols(self) -> Iterable[ProtocolSpec]: ...

    @hookspec
    def padbench_detectors(self) -> Iterable[DetectorSpec]: ...

    @hookspec
    def padbench_recognisers(self) -> Iterable[RecogniserSpec]: ...

    @hookspec
    def padbench_metrics(self) -> Iterable[MetricSpec]: ...

    @hookspec
    def padbench_suites(self) -> Iterable[SuiteSpec]: ...
