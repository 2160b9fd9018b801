"""Finds what the installed plugins register."""

from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import pluggy

from pad_bench.api import DatasetSpec, DetectorSpec, MetricSpec, ProtocolSpec, UserError
from pad_bench.api.errors import unknown
from pad_bench.api.hooks import Hooks
from pad_bench.console import note

Spec = TypeVar("Spec", DatasetSpec, DetectorSpec, MetricSpec, ProtocolSpec)


class Catalogue(Generic[Spec]):
    """The registered specs of one kind."""

    def __init__(self, kind: str, spec_class: type[Spec]) -> None:
        self.kind = kind
        self.spec_class: type[Spec] = spec_class
        self.entries: list[tuple[Spec, str]] = []
        """Each spec with the plugin that it came from."""

    def __getitem__(self, name: str) -> Spec:
        found = [(spec, plugin) for spec, plugin in self.entries if spec.name == name]
        if not found:
            raise unknown(self.kind, name, self.names)
        if len(found) > 1:
            plugins = " and ".join(plugin for _, plugin in found)
            raise UserError(
                f"The {self.kind} {name!r} is registered by {plugins}. Uninstall or rename one."
            )
        return found[0][0]

    def __iter__(self) -> Iterator[Spec]:
        return (self[name] for name in self.names)

    @property
    def names(self) -> list[str]:
        return [spec.name for spec, _ in self.entries]


class Registry:
    """Loads each entry point on its own, so that a broken plugin is reported and the rest work."""

    def __init__(self) -> None:
        self.detectors = Catalogue("detector", DetectorSpec)
        self.protocols = Catalogue("protocol", ProtocolSpec)
        self.datasets = Catalogue("dataset", DatasetSpec)
        self.metrics = Catalogue("metric", MetricSpec)
        self.catalogues: dict[str, Catalogue[Any]] = {
            "detectors": self.detectors,
            "protocols": self.protocols,
            "datasets": self.datasets,
            "metrics": self.metrics,
        }
        for entry in sorted(entry_points(group="padbench"), key=lambda entry: entry.value):
            try:
                self._add(entry)
            except Exception as error:
                note(f"The plugin {entry.value} is broken and was skipped: {error!r}")

    def _add(self, entry: EntryPoint) -> None:
        manager = pluggy.PluginManager("padbench")
        manager.add_hookspecs(Hooks)
        manager.register(entry.load())
        manager.check_pending()
        found = []
        for kind, catalogue in self.catalogues.items():
            for specs in getattr(manager.hook, f"padbench_{kind}")():
                for spec in specs:
                    if not isinstance(spec, catalogue.spec_class):
                        raise TypeError(f"padbench_{kind} returned a {type(spec).__name__}")
                    found.append((catalogue, spec))
        for catalogue, spec in found:
            catalogue.entries.append((spec, entry.value))


def load_code(spec: DatasetSpec | DetectorSpec | MetricSpec) -> Any:
    """Import the class or function that a spec names."""
    try:
        return resolve_name(spec.code)
    except Exception as error:
        raise UserError(
            f"Cannot load {spec.name!r} from {spec.code}: {error!r}. "
            "Repair or reinstall its plugin."
        ) from error
