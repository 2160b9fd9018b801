"""Turns each `--data` argument into a `DataSource`, which says where a dataset is."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.datasets.locations import locations_file, read_locations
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
    if text and expand_user(text).exists():
        _note_if_also_registered(text)
        return DataSource(None, expand_user(text))

    name, _, path = text.partition("=")
    if path:
        return source_at(name or None, path)
    is_dataset_name = text.endswith("=") or name in registry.datasets
    if name and (is_dataset_name or name.lower() in read_locations()):
        return registered_source(name)
    raise _missing_path_error(name)


def source_at(name: str | None, path: str | Path) -> DataSource:
    """Return the source at a path, which must exist."""
    location = expand_user(str(path))
    if not location.exists():
        raise _missing_path_error(str(path))
    return DataSource(name, location)


def registered_source(name: str) -> DataSource:
    """Return the source that `padbench data add` has registered under a name."""
    path = read_locations().get(name.lower())
    if path is None:
        raise UserError(f"{name} is not registered. Use `padbench data add {name} PATH`.")
    if not path.exists():
        raise UserError(
            f"{name} is registered in {locations_file()} at {path}, which does not exist. "
            f"Mount it, or correct it with `padbench data add {name} PATH`."
        )
    return DataSource(name.lower(), path)


def is_built_in(registry: Registry, name: str) -> bool:
    return name in registry.datasets and registry.datasets[name].spec.built_in


def _note_if_also_registered(path: str) -> None:
    with suppress(UserError):  # a path must work even if the locations file is broken
        registered = read_locations().get(path.lower())
        if registered and registered.resolve() != expand_user(path).resolve():
            note(f"Reading the path {path}. For the registered dataset, write {path}=")


def _missing_path_error(path: str) -> UserError:
    return UserError(
        f"The data path {path!r} does not exist. Give a manifest or a dataset's folder."
    )
