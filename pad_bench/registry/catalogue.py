"""The registered specs of one kind, such as all detectors."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pad_bench.api import (
    DatasetSpec,
    DetectorSpec,
    MetricSpec,
    ProtocolSpec,
    RecogniserSpec,
    SuiteSpec,
    UserError,
    unknown_name_error,
)
from pad_bench.registry.code import CodeRef
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error

Spec = TypeVar(
    "Spec", DatasetSpec, DetectorSpec, MetricSpec, ProtocolSpec, RecogniserSpec, SuiteSpec
)


@dataclass(frozen=True)
class Plugin:
    """An installed module or a single file that implements padbench's hooks."""

    name: str
    """The module's name, or the file's path."""
    file: Path | None = None
    """The file, if this is a single-file plugin."""
    is_bundled: bool = False
    """True if the plugin is installed as a part of padbench."""


@dataclass(frozen=True)
class Registered(Generic[Spec]):
    """A spec together with the plugin that registered it."""

    spec: Spec
    plugin: Plugin

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def code(self) -> CodeRef:
        """The location of the code of a detector, a recogniser, an adapter or a metric."""
        assert not isinstance(self.spec, ProtocolSpec | SuiteSpec), "these are files, not code"
        return CodeRef.parse(self.spec.code, self.plugin.file)

    def load(self) -> Any:
        """Import the spec's class or function. Raises `UserError` if the plugin is broken."""
        try:
            with redirect_stdout(sys.stderr):
                return self.code.load()
        except PLUGIN_ERRORS as error:
            raise UserError(
                f"Cannot load {self.name!r} from {self.code}: {describe_error(error)}. "
                "Repair or reinstall its plugin."
            ) from error


class Catalogue(Generic[Spec]):
    """The registered specs of one kind, which can be looked up by name."""

    def __init__(self, kind: str, spec_class: type[Spec]) -> None:
        self.kind = kind
        """The singular noun, such as `detector`."""
        self.spec_class: type[Spec] = spec_class
        self.entries: list[Registered[Spec]] = []
        """Everything that was registered, including specs that share a name."""

    def __getitem__(self, name: str) -> Registered[Spec]:
        """Look up a name. Raises `UserError` if it is unknown, or if two plugins register it."""
        found = self.all_named(name)
        if not found:
            raise unknown_name_error(self.kind, name, self.names)
        if len(found) > 1:
            plugins = " and ".join(entry.plugin.name for entry in found)
            raise UserError(
                f"The {self.kind} {name!r} is registered by {plugins}. Uninstall or rename one."
            )
        return found[0]

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[Registered[Spec]]:
        """Yield the usable entries.

        Where several share a name, only padbench's own is usable: its tables rely on that one.
        """
        for entry in self.entries:
            if entry.plugin.is_bundled or len(self.all_named(entry.name)) == 1:
                yield entry

    def all_named(self, name: str) -> list[Registered[Spec]]:
        return [entry for entry in self.entries if entry.name == name]

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]
