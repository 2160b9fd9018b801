"""Collects what the installed plugins and the single-file plugins register."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from pad_bench.api import (
    API_VERSION,
    DatasetSpec,
    DetectorSpec,
    MetricSpec,
    ProtocolSpec,
    RecogniserSpec,
    SuiteSpec,
    UserError,
)
from pad_bench.api.hooks import Hooks
from pad_bench.console import note
from pad_bench.registry.catalogue import Catalogue, Plugin, Registered
from pad_bench.registry.code import CodeRef, find_module
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error
from pad_bench.registry.plugin_files import load_plugin_file

AnySpec = DetectorSpec | RecogniserSpec | ProtocolSpec | DatasetSpec | MetricSpec | SuiteSpec
SPEC_CLASSES: dict[str, type[AnySpec]] = {
    "padbench_detectors": DetectorSpec,
    "padbench_recognisers": RecogniserSpec,
    "padbench_protocols": ProtocolSpec,
    "padbench_datasets": DatasetSpec,
    "padbench_metrics": MetricSpec,
    "padbench_suites": SuiteSpec,
}
"""The class of the specs that each hook returns."""


class BrokenPlugin(NamedTuple):
    """A plugin that could not be loaded, or a name that two plugins register."""

    name: str
    plugin: str
    cause: str


class Registry:
    """Everything that is registered, in one catalogue for each kind.

    A broken installed plugin is skipped with a note, so that the others still work. A broken
    plugin in `files` is an error, because the user asked for it by name.
    """

    def __init__(self, files: Sequence[str | Path] = ()) -> None:
        self.detectors = Catalogue("detector", DetectorSpec)
        self.recognisers = Catalogue("recogniser", RecogniserSpec)
        self.protocols = Catalogue("protocol", ProtocolSpec)
        self.datasets = Catalogue("dataset", DatasetSpec)
        self.metrics = Catalogue("metric", MetricSpec)
        self.suites = Catalogue("suite", SuiteSpec)
        self.broken: list[BrokenPlugin] = []
        self.files = list(dict.fromkeys(Path(file).expanduser().resolve() for file in files))

        for entry_point in sorted(entry_points(group="padbench"), key=lambda point: point.value):
            self._add_installed(entry_point)
        for file in self.files:
            self._add_file(file)
        self._report_duplicate_names()

    @property
    def catalogues(self) -> dict[str, Catalogue[Any]]:
        """Each catalogue by its plural noun, such as `detectors`."""
        return {
            "detectors": self.detectors,
            "recognisers": self.recognisers,
            "protocols": self.protocols,
            "datasets": self.datasets,
            "metrics": self.metrics,
            "suites": self.suites,
        }

    def _add_installed(self, entry_point: EntryPoint) -> None:
        is_bundled = entry_point.dist is not None and entry_point.dist.name == "padbench"
        try:
            with redirect_stdout(sys.stderr):
                specs = call_hooks(entry_point.load())
        except PLUGIN_ERRORS as error:
            cause = describe_error(error)
            self.broken.append(BrokenPlugin(entry_point.name, entry_point.value, cause))
            note(f"Skipped the broken plugin {entry_point.value}. {cause}.")
        else:
            self._add(specs, Plugin(entry_point.value, is_bundled=is_bundled))

    def _add_file(self, file: Path) -> None:
        if file.suffix.lower() != ".py" or not file.is_file():
            raise UserError(f"The plugin {file} is not a Python file. Check the path.")
        try:
            with redirect_stdout(sys.stderr):
                specs = call_hooks(load_plugin_file(file), file)
        except PLUGIN_ERRORS as error:
            raise UserError(f"Cannot load the plugin {file}. {describe_error(error)}.") from error
        self._add(specs, Plugin(str(file), file))

    def _add(self, specs: Sequence[Any], plugin: Plugin) -> None:
        for catalogue in self.catalogues.values():
            for spec in specs:
                if isinstance(spec, catalogue.spec_class):
                    catalogue.entries.append(Registered(spec, plugin))

    def _report_duplicate_names(self) -> None:
        for catalogue in self.catalogues.values():
            for name in dict.fromkeys(catalogue.names):
                entries = catalogue.all_named(name)
                if len(entries) > 1:
                    plugins = " and ".join(entry.plugin.name for entry in entries)
                    what = f"the {catalogue.kind} {name!r}"
                    self.broken.append(BrokenPlugin(name, plugins, f"Both register {what}"))
                    note(f"{plugins} both register {what}. Rename one.")


def call_hooks(module: object, plugin_file: Path | None = None) -> list[AnySpec]:
    """Call all hooks of a plugin's module, and return their specs once they are checked."""
    api_version = getattr(module, "PADBENCH_API", 1)
    if api_version != API_VERSION:
        raise ImportError(
            f"it is written for version {api_version!r} of the plugin API, and this padbench has "
            f"version {API_VERSION}. Upgrade the older of the two"
        )
    manager = pluggy.PluginManager("padbench")
    manager.add_hookspecs(Hooks)
    manager.register(module)
    manager.check_pending()
    if not manager.get_hookcallers(module):
        raise TypeError(
            "it has no hook. Mark a function padbench_detectors with @hookimpl, and return "
            '[DetectorSpec("NAME", "SUMMARY", f"{__name__}:CLASS")] from it'
        )

    specs: list[AnySpec] = []
    for hook, spec_class in SPEC_CLASSES.items():
        for returned in getattr(manager.hook, hook)():
            if isinstance(returned, spec_class):  # a single spec instead of a list
                returned = [returned]
            for spec in returned:
                if not isinstance(spec, spec_class):
                    raise TypeError(f"{hook} returned a {type(spec).__name__}")
                _check_spec(spec, plugin_file)
                specs.append(spec)
    return specs


def _check_spec(spec: AnySpec, plugin_file: Path | None) -> None:
    """Check that the file or the module that a spec names exists, without importing it."""
    if not (isinstance(spec.name, str) and spec.name and isinstance(spec.summary, str)):
        raise TypeError(f"the name and the summary of {spec.name!r} must be text")
    if isinstance(spec, ProtocolSpec | SuiteSpec):
        if not Path(spec.file).is_file():
            raise FileNotFoundError(f"{spec.name!r} names the file {spec.file}, which is absent")
        return
    if not isinstance(spec.code, str) or ":" not in spec.code:
        raise TypeError(f"the code of {spec.name!r} must be named in text, as 'module:Name'")
    module = CodeRef.parse(spec.code, plugin_file).module
    if module is not None and module not in sys.modules and not find_module(module):
        raise ModuleNotFoundError(f"{spec.name!r} names the module {module!r}, which is absent")
