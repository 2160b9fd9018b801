"""Reads a suite, which declares a grid of runs in a TOML file. docs/running.md lists its keys."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from pad_bench.api import Options, UserError, unknown_name_error
from pad_bench.datasets.declarations import Declarations
from pad_bench.datasets.sources import (
    DataSource,
    is_built_in,
    registered_source,
    source_at,
    with_declarations,
)
from pad_bench.planning.protocols import find_protocol, is_toml_file
from pad_bench.planning.request import RunRequest
from pad_bench.planning.tuning import TuningGrid, grid_settings, read_grid
from pad_bench.registry import Registry
from pad_bench.registry.detectors import load_options_class, path_options
from pad_bench.toml_files import read_toml

MAX_RUNS = 10_000
Item = TypeVar("Item")
OneOrMany = Annotated[
    list[Item], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]


class Grid(BaseModel, frozen=True, extra="forbid"):
    """One `[[runs]]` table. It stands for each combination of detector, protocol and options."""

    detectors: OneOrMany[str] = []
    protocols: OneOrMany[str] = []
    data: OneOrMany[str] = []
    labels: dict[str, str] = {}
    columns: dict[str, str | int] = {}
    preset: str | None = None
    options: OneOrMany[dict[str, Any]] = Field(default=[{}], min_length=1)
    tune: dict[str, Any] = {}
    seeds: OneOrMany[int] = [0]
    equalise: bool = False
    name: str | None = None


class SuiteFile(Grid, frozen=True):
    """The whole file. The keys at its top level are the defaults for each of its `runs`."""

    summary: str = ""
    plugins: OneOrMany[str] = []
    runs: list[Grid] = []


class Suite:
    """A suite that has been read and checked. Paths in it are relative to its file."""

    def __init__(self, registry: Registry, name: str | Path) -> None:
        """`name` is a registered suite, or the path of a TOML file."""
        self.file = Path(name if is_toml_file(name) else registry.suites[str(name)].spec.file)
        self.file = self.file.expanduser()
        content = read_toml(self.file, SuiteFile, "suite")
        self.plugin_files = [self._resolve(plugin) for plugin in content.plugins]
        defaults = content.model_dump(include=set(Grid.model_fields))
        self.grids = [
            Grid.model_validate(defaults | run.model_dump(exclude_unset=True))
            for run in content.runs or [Grid()]
        ]
        self._check_grids()

    def requests(
        self,
        registry: Registry,
        data_paths: Mapping[str, str],
        only_detector: str | None = None,
        only_protocol: str | Path | None = None,
    ) -> Iterator[RunRequest]:
        """Yield a request for each run, or for those of one detector or protocol.

        `data_paths` says where some of the datasets that the suite names are stored.
        """
        data_names = {name for grid in self.grids for name in grid.data}
        for name in data_paths:
            if name not in data_names:
                raise unknown_name_error("data of this suite", name, sorted(data_names))
        for grid in self.grids:
            for detector, protocol, options in product(
                grid.detectors, grid.protocols, grid.options
            ):
                if only_detector and only_detector != detector:
                    continue
                if only_protocol and Path(only_protocol).name != Path(protocol).name:
                    continue
                sources = [self._source(registry, name, data_paths) for name in grid.data]
                yield RunRequest(
                    detector=detector,
                    protocol=self._resolve_protocol(protocol),
                    data=with_declarations(sources, Declarations.of(grid.labels, grid.columns)),
                    preset=grid.preset,
                    options=self._resolve_option_paths(registry, detector, options),
                    tune=self._tuning_grid(registry, detector, grid.tune),
                    seeds=grid.seeds,
                    equalise=grid.equalise,
                    name=grid.name,
                )

    def check_names(self, registry: Registry) -> None:
        """Raise `UserError` unless each detector, option and protocol exists."""
        for grid in self.grids:
            for protocol in grid.protocols:
                find_protocol(registry, self._resolve_protocol(protocol))
        self.settings(registry, default_preset="quick")

    def settings(self, registry: Registry, default_preset: str) -> list[Options]:
        """Return the options of each setting of each run. This needs none of the data."""
        settings = []
        for grid in self.grids:
            for detector, options in product(grid.detectors, grid.options):
                options_class = load_options_class(registry.detectors[detector])
                resolved = self._resolve_option_paths(registry, detector, options)
                tune = read_grid(self._tuning_grid(registry, detector, grid.tune), resolved)
                preset = grid.preset or default_preset
                settings += grid_settings(options_class, preset, resolved, tune)
        return settings

    def _check_grids(self) -> None:
        for grid in self.grids:
            for key in ("detectors", "protocols", "data"):
                if not getattr(grid, key):
                    raise UserError(
                        f"{self.file} has a run without {key}. Name them, as a suite assumes none."
                    )
        runs = sum(len(g.detectors) * len(g.protocols) * len(g.options) for g in self.grids)
        if runs > MAX_RUNS:
            raise UserError(
                f"{self.file} has over {MAX_RUNS:,} runs, which is the limit. Divide it."
            )

    def _source(self, registry: Registry, entry: str, data_paths: Mapping[str, str]) -> DataSource:
        """Parse an entry of `data`, which never means a path in the working folder."""
        if entry in data_paths:
            return source_at(entry, data_paths[entry])
        if is_built_in(registry, entry):
            return DataSource(entry, None)
        name, _, path = entry.rpartition("=")
        is_path = "/" in path or self._resolve(path).exists()
        if name or (is_path and entry not in registry.datasets):
            return source_at(name or None, self._resolve(path))
        return registered_source(entry)

    def _resolve_option_paths(
        self, registry: Registry, detector: str, options: Mapping[str, object]
    ) -> dict[str, object]:
        paths = path_options(load_options_class(registry.detectors[detector]))
        return {
            name: self._resolve(str(value)) if name in paths else value
            for name, value in options.items()
        }

    def _tuning_grid(
        self, registry: Registry, detector: str, tune: Mapping[str, object]
    ) -> TuningGrid:
        paths = path_options(load_options_class(registry.detectors[detector]))
        grid = read_grid(tune, fixed={})
        for name in paths & grid.keys():
            grid[name] = [self._resolve(str(value)) for value in grid[name]]
        return grid

    def _resolve_protocol(self, protocol: str) -> str | Path:
        return self._resolve(protocol) if is_toml_file(protocol) else protocol

    def _resolve(self, path: str) -> Path:
        return self.file.parent.absolute() / Path(path).expanduser()


def parse_data_paths(arguments: Sequence[object]) -> dict[str, str]:
    """Parse the `--data NAME=PATH` arguments that go with `--suite`."""
    paths = {}
    for argument in arguments:
        name, _, path = str(argument).partition("=")
        if not path:
            raise UserError("A suite names its data. Say where one is with --data NAME=PATH.")
        paths[name] = path
    return paths
