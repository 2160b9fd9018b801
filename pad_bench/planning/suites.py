"""A suite: a declared grid of runs, in a TOML file. docs/running.md describes each key."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.planning.plan import RunRequest
from pad_bench.planning.protocols import load_detector, path_options
from pad_bench.registry import Registry
from pad_bench.splits.protocol import read_toml

BUNDLED = Path(__file__).parents[2] / "protocols/padbench_protocols/suites"
MAX_RUNS = 10_000

Item = TypeVar("Item")
Many = Annotated[list[Item], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


class Grid(BaseModel, frozen=True, extra="forbid"):
    detectors: Many[str] = []
    protocols: Many[str] = []
    data: Many[str] = []
    preset: str | None = None
    options: Many[dict[str, Any]] = Field(default=[{}], min_length=1)
    seeds: Many[int] = [0]
    equalise: bool = False


class Suite(Grid, frozen=True):
    """Its own keys are the defaults of each of its `runs`."""

    summary: str = ""
    plugins: Many[str] = []
    runs: list[Grid] = []


def bundled_suites() -> dict[str, Path]:
    return {file.stem: file for file in sorted(BUNDLED.glob("*.toml"))}


def find_suite(name: str | Path) -> tuple[Suite, Path]:
    """A bundled suite or a TOML file, and that file."""
    file = Path(name).expanduser()
    if file.suffix.lower() != ".toml":
        if str(name) not in bundled_suites():
            raise unknown_name_error("suite", str(name), bundled_suites())
        file = bundled_suites()[str(name)]
    return read_toml(file, Suite, "suite"), file


def wishes_of(
    suite: Suite, file: Path, registry: Registry, places: Mapping[str, str]
) -> Iterator[RunRequest]:
    """Paths start at the suite's folder. `places` has other ones for the data that it names."""
    defaults = suite.model_dump(include=set(Grid.model_fields))
    grids = [
        Grid(**defaults | run.model_dump(exclude_unset=True)) for run in suite.runs or [Grid()]
    ]
    for name in places.keys() - {name for grid in grids for name in grid.data}:
        raise unknown_name_error(
            "data of this suite", name, sorted({n for g in grids for n in g.data})
        )
    if sum(len(g.detectors) * len(g.protocols) * len(g.options) for g in grids) > MAX_RUNS:
        raise UserError(f"{file} has over {MAX_RUNS:,} runs, which is the limit. Divide it.")
    for grid in grids:
        for key in (key for key in ("detectors", "protocols", "data") if not getattr(grid, key)):
            raise UserError(f"{file} has a run without {key}. Name them, as a suite assumes none.")
        data = [_source(name, file.parent, registry, places) for name in grid.data]
        for detector, protocol, options in product(grid.detectors, grid.protocols, grid.options):
            paths = path_options(load_detector(registry.detectors[detector]).options_class)
            placed = {k: _beside(file.parent, v) if k in paths else v for k, v in options.items()}
            rules = (
                _beside(file.parent, protocol) if protocol.lower().endswith(".toml") else protocol
            )
            yield RunRequest(
                detector, rules, data, grid.preset, placed, grid.seeds, (), grid.equalise
            )


def _source(source: str, folder: Path, registry: Registry, places: Mapping[str, str]) -> str:
    if source in places:
        return f"{source}={places[source]}"
    name, _, path = source.rpartition("=")
    is_path = "/" in path or _beside(folder, path).exists()
    if name or (is_path and source not in registry.datasets.names):
        return f"{name}{'=' * bool(name)}{_beside(folder, path)}"
    built_in = source in registry.datasets.names and registry.datasets[source].built_in
    return source if built_in else f"{source}="  # never a path in the working folder


def _beside(folder: Path, path: object) -> Path:
    return folder.absolute() / Path(str(path)).expanduser()
