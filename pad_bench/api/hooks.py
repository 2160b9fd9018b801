"""The four hooks of the `padbench` entry-point group."""

from collections.abc import Iterable
from typing import Protocol

import pluggy

from pad_bench.api.specs import DatasetSpec, DetectorSpec, MetricSpec, ProtocolSpec

API_VERSION = 1
"""Raised when a plugin that follows the docs could break. A plugin states its PADBENCH_API."""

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
    def padbench_metrics(self) -> Iterable[MetricSpec]: ...
