"""Finds what the installed plugins, and those in single files, register."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar

import pluggy

from pad_bench.api import (
    API_VERSION,
    DatasetSpec,
    DetectorSpec,
    MetricSpec,
    ProtocolSpec,
    UserError,
)
from pad_bench.api.errors import unknown_name_error
from pad_bench.api.hooks import Hooks
from pad_bench.console import note
from pad_bench.registry.loading import PLUGIN_ERRORS, describe_error, load_file, module_exists

Spec = TypeVar("Spec", DatasetSpec, DetectorSpec, MetricSpec, ProtocolSpec)
SPECS = {
    "detectors": DetectorSpec,
    "protocols": ProtocolSpec,
    "datasets": DatasetSpec,
    "metrics": MetricSpec,
}


class Catalogue(Generic[Spec]):
    """The registered specs of one kind."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.entries: list[tuple[Spec, str]] = []
        """Each spec with the plugin that it came from."""
        self.bundled: set[str] = set()

    def __getitem__(self, name: str) -> Spec:
        return self.entry(name)[0]

    def __iter__(self) -> Iterator[Spec]:
        """Of those that share a name only padbench's own, which its tables rely on."""
        return (s for s, by in self.entries if self.names.count(s.name) == 1 or by in self.bundled)

    def entry(self, name: str) -> tuple[Spec, str]:
        found = [(spec, plugin) for spec, plugin in self.entries if spec.name == name]
        if not found:
            raise unknown_name_error(self.kind, name, self.names)
        if len(found) > 1:
            plugins = " and ".join(plugin for _, plugin in found)
            raise UserError(
                f"The {self.kind} {name!r} is registered by {plugins}. Uninstall or rename one."
            )
        return found[0]

    @property
    def names(self) -> list[str]:
        return [spec.name for spec, _ in self.entries]


class Registry:
    """Loads each entry point on its own, so that a broken plugin is reported and the rest work.

    One of the `files` was asked for by name, so its fault is an error.
    """

    def __init__(self, files: Sequence[str | Path] = ()) -> None:
        self.detectors = Catalogue[DetectorSpec]("detector")
        self.protocols = Catalogue[ProtocolSpec]("protocol")
        self.datasets = Catalogue[DatasetSpec]("dataset")
        self.metrics = Catalogue[MetricSpec]("metric")
        self.catalogues: dict[str, Catalogue[Any]] = {kind: getattr(self, kind) for kind in SPECS}
        self.broken: list[tuple[str, str, str]] = []
        """Each skipped entry point's name, its module and the cause."""
        for entry in sorted(entry_points(group="padbench"), key=lambda entry: entry.value):
            try:
                with redirect_stdout(sys.stderr):
                    self._add(specs_of(entry.load()), entry.value)
                for catalogue in self.catalogues.values() if _is_bundled(entry) else ():
                    catalogue.bundled.add(entry.value)
            except PLUGIN_ERRORS as error:
                self.broken.append((entry.name, entry.value, describe_error(error)))
                note(f"Skipped the broken plugin {entry.value}. {describe_error(error)}.")
        self.files = list(dict.fromkeys(Path(file).expanduser().resolve() for file in files))
        for file in self.files:
            self._add(_specs_in(file), str(file))
        for catalogue in self.catalogues.values():
            for name in (name for name, count in Counter(catalogue.names).items() if count > 1):
                plugins = " and ".join(by for spec, by in catalogue.entries if spec.name == name)
                self.broken.append((name, plugins, f"Both register the {catalogue.kind} {name!r}"))
                note(f"{plugins} both register the {catalogue.kind} {name!r}. Rename one.")

    def _add(self, specs: list[tuple[str, Any]], plugin: str) -> None:
        for kind, spec in specs:
            self.catalogues[kind].entries.append((spec, plugin))


def _is_bundled(entry: EntryPoint) -> bool:
    return bool(entry.dist and entry.dist.name == "padbench")


def specs_of(plugin: object, file: Path | None = None) -> list[tuple[str, Any]]:
    """What a plugin's hooks return, each with its kind."""
    if (wanted := getattr(plugin, "PADBENCH_API", 1)) != API_VERSION:
        raise ImportError(
            f"it is written for version {wanted!r} of the plugin API, and this padbench has "
            f"version {API_VERSION}. Upgrade the older of the two"
        )
    manager = pluggy.PluginManager("padbench")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()
    found = []
    for kind, spec_class in SPECS.items():
        for specs in getattr(manager.hook, f"padbench_{kind}")():
            for spec in [specs] if isinstance(specs, spec_class) else specs:
                if not isinstance(spec, spec_class):
                    raise TypeError(f"padbench_{kind} returned a {type(spec).__name__}")
                found.append((kind, _located(spec, plugin, file)))
    if not any(manager.get_hookcallers(plugin) or ()):
        raise TypeError(
            "it has no hook. Mark a function padbench_detectors with @hookimpl, and return "
            '[DetectorSpec("NAME", "SUMMARY", f"{__name__}:CLASS")] from it'
        )
    return found


def _located(spec: Any, plugin: Any, file: Path | None) -> Any:
    """The spec, once its code is known to exist. Code in `file` is named by that path."""
    if not (isinstance(spec.name, str) and spec.name and isinstance(spec.summary, str)):
        raise TypeError(f"the name and the summary of {spec.name!r} must be text")
    if isinstance(spec, ProtocolSpec):
        if not Path(spec.file).is_file():
            raise FileNotFoundError(f"the protocol {spec.name!r} has no file {spec.file}")
        return spec
    if not isinstance(spec.code, str) or ":" not in spec.code:
        raise TypeError(f"the code of {spec.name!r} must be named in text, as 'module:Name'")
    module, _, name = spec.code.rpartition(":")
    if file and module in (plugin.__name__, file.stem):
        return replace(spec, code=f"{file}:{name}")
    if not module_exists(module):
        raise ModuleNotFoundError(f"{spec.name!r} names the module {module!r}, which is absent")
    return replace(spec, code=f"{file}:{module} {name}") if file else spec


def _specs_in(file: Path) -> list[tuple[str, Any]]:
    if file.suffix.lower() != ".py" or not file.is_file():
        raise UserError(f"The plugin {file} is not a Python file. Check the path.")
    try:
        with redirect_stdout(sys.stderr):
            return specs_of(load_file(file), file)
    except PLUGIN_ERRORS as error:
        raise UserError(f"Cannot load the plugin {file}. {describe_error(error)}.") from error
