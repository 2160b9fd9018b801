"""Turns each `--data` argument into a `DataSource`, which says where a dataset is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.datasets.declarations import NOTHING_DECLARED, Declarations
from pad_bench.datasets.locations import locations_file, read_locations, read_registrations
from pad_bench.datasets.paths import PathFinder, existing_path
from pad_bench.registry import Registry
from pad_bench.storage import expand_user
from pad_bench.tabular.csv_reader import CsvFile, CsvText


@dataclass(frozen=True)
class DataSource:
    """A dataset's location, and the name that the user gave it."""

    name: str | None
    """The name of an adapter, or a name for a manifest. If None, padbench finds the adapter."""
    location: CsvFile | None
    """A manifest or a dataset's folder. None for a built-in dataset, which needs no location."""
    declared: Declarations = NOTHING_DECLARED
    """How to read a manifest or class folders."""

    def as_argument(self) -> str | None:
        """Return the source as a `--data` argument that works from any folder.

        Returns None for a manifest in memory, which no argument can name.
        """
        if isinstance(self.location, CsvText):
            return None
        if self.location is None:
            return self.name
        path = str(self.location.absolute())
        return f"{self.name}={path}" if self.name else path


def parse_source(registry: Registry, argument: str | CsvFile) -> DataSource:
    """Parse a `--data` argument: a built-in name, a path, `NAME=PATH` or a registered name.

    A path that exists wins over a registered name. `NAME=` always means the registered name.
    """
    if isinstance(argument, CsvText):
        return DataSource(None, argument)
    if isinstance(argument, str) and is_built_in(registry, argument):
        return DataSource(argument, None)
    text = str(argument)
    if text and (location := PathFinder().find(expand_user(text))):
        _note_if_also_registered(text)
        return DataSource(None, location)

    name, _, path = text.partition("=")
    if path:
        return source_at(name or None, path)
    is_dataset_name = text.endswith("=") or name in registry.datasets
    if name and (is_dataset_name or name.lower() in read_locations()):
        return registered_source(name)
    return source_at(None, name)  # which says why it is not there


def with_declarations(sources: Sequence[DataSource], declared: Declarations) -> list[DataSource]:
    """Apply a command's `--label` and `--column` to its sources.

    A dataset that was registered with declarations of its own keeps them. The command's may be
    meant for another manifest, in which 1 is the other class.
    """
    updated = [
        replace(source, declared=declared) if source.location and not source.declared else source
        for source in sources
    ]
    if declared and not any(source.declared == declared for source in updated):
        raise UserError(
            "--label and --column say how to read the manifest or class folders that --data names. "
            "Name one. To change how a registered one is read, use `padbench data add` again."
        )
    return updated


def source_at(name: str | None, path: str | Path) -> DataSource:
    """Return the source at a path, which must exist."""
    remedy = "Give a manifest or a dataset's folder."
    return DataSource(name, existing_path(str(path), "The data path", remedy))


def registered_source(name: str) -> DataSource:
    """Return the source that `padbench data add` has registered under a name."""
    registration = read_registrations().get(name.lower())
    if registration is None:
        raise UserError(f"{name} is not registered. Use `padbench data add {name} PATH`.")
    path = PathFinder().find(registration.path)
    if path is None:
        raise UserError(
            f"{name} is registered in {locations_file()} at {registration.path}, which does not "
            f"exist. Mount it, or correct it with `padbench data add {name} PATH`."
        )
    return DataSource(name.lower(), path, registration.declared)


def is_built_in(registry: Registry, name: str) -> bool:
    return name in registry.datasets and registry.datasets[name].spec.built_in


def _note_if_also_registered(path: str) -> None:
    with suppress(UserError):  # a path must work even if the locations file is broken
        registered = read_locations().get(path.lower())
        if registered and registered.resolve() != expand_user(path).resolve():
            note(f"Reading the path {path}. For the registered dataset, write {path}=")
