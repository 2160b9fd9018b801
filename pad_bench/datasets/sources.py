"""Finds and loads the data that the user named, or registered for a protocol."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from pad_bench.api import Dataset, DatasetSpec, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.console import abbreviate, note
from pad_bench.datasets.combining import combine
from pad_bench.datasets.locations import expanded, locations_file, read_locations
from pad_bench.datasets.spellings import with_checked_names
from pad_bench.registry import Registry
from pad_bench.registry.loading import PLUGIN_ERRORS, describe_error, load_code
from pad_bench.splits.protocol import Protocol
from pad_bench.storage import cache_folder, slug


def default_sources(protocol: Protocol) -> list[str]:
    """Without `--data`: the protocol's datasets that are registered, else its demo."""
    known = read_locations() if protocol.benchmark else {}
    found = [name for name in protocol.benchmark if name.lower() in known]
    absent = [name for name in protocol.benchmark if name.lower() not in known]
    remedy = "Register each with `padbench data add NAME PATH`, or pass --data."
    if not found and protocol.benchmark_only:
        raise UserError(f"The protocol {protocol.name} needs {abbreviate(absent)}. {remedy}")
    if found:
        lacks = f" It also needs {abbreviate(absent)}. {remedy}" * bool(absent)
        note(f"{protocol.name} runs on the registered {abbreviate(found)}.{lacks}")
    return [f"{name}=" for name in found] or [protocol.demo]


def find_data(
    registry: Registry, sources: Sequence[str | Path], protocol: Protocol | None = None
) -> Dataset:
    """All that the sources hold, as one dataset."""
    only = [n.lower() for n in protocol.benchmark] if protocol and protocol.benchmark_only else None
    datasets = [dataset for source in sources for dataset in load_source(registry, source, only)]
    if protocol and only and (others := [d.name for d in datasets if d.name.lower() not in only]):
        raise UserError(
            f"The protocol {protocol.name} is for {abbreviate(only)} only, not {abbreviate(others)}. "
            "Use a general one from `padbench list protocols`."
        )
    for dataset in list(datasets):
        lenders, names = dataset.bona_fide_from, {dataset.name for dataset in datasets}
        if lenders and names.isdisjoint(lenders) and all(s.is_attack for s in dataset.samples):
            registered = [name for name in lenders if name in read_locations()]
            datasets += [d for name in registered[:1] for d in load_source(registry, f"{name}=")]
    return with_checked_names(combine(datasets, protocol.benchmark if protocol else ()))


def load_source(
    registry: Registry, source: str | Path, preferred: Sequence[str] | None = None
) -> list[Dataset]:
    """A built-in or registered name, NAME=PATH, or all that is recognised at PATH.

    Where a folder holds `preferred` datasets, any others there are passed over.
    """
    if _is_built_in(registry, source):
        folder = cache_folder() / "datasets" / slug(str(source))
        with FileLock(folder.with_suffix(".lock")):  # another command may be generating it
            return [load_code(registry.datasets[str(source)])().load(folder)]
    name, path = _name_and_path(registry, str(source))
    with suppress(UserError):  # a path needs no locations file
        if not name and read_locations().get(str(source).lower(), path).resolve() != path.resolve():
            note(f"Reading the path {source}. For the registered dataset, write {source}=")
    if name and _is_built_in(registry, name):
        raise UserError(f"{name} is built in, and takes no path. Give your data another name.")
    if name in registry.datasets.names and name != "manifest":
        return [load_code(registry.datasets[name])().load(path)]
    if (manifest := load_code(registry.datasets["manifest"])()).recognises(path):
        dataset = manifest.load(path)
        # By its folder's name alone, it must not pass for a published dataset.
        own = dataset.name + "-manifest" * (dataset.name.lower() in registry.datasets.names)
        return [replace(dataset, name=own if name in ("", "manifest") else name)]
    if name and name != "manifest":
        raise unknown_name_error("dataset", name, registry.datasets.names)
    found = [spec for spec in registry.datasets if _recognises(spec, path)]
    if found := [spec for spec in found if spec.name in (preferred or ())] or found:
        return [load_code(spec)().load(path) for spec in found]
    raise UserError(
        f"{path} holds no manifest.csv and is no dataset that padbench knows (see `padbench list "
        "datasets`). Unpack any archives, or add a manifest.csv with the columns path and label."
    )


def absolute(registry: Registry, source: str | Path) -> str:
    """The source as it can be named from any folder."""
    if _is_built_in(registry, source):
        return str(source)
    name, path = _name_and_path(registry, str(source))
    return f"{name}{'=' * bool(name)}{path.absolute()}"


def _is_built_in(registry: Registry, source: str | Path) -> bool:
    return source in registry.datasets.names and registry.datasets[str(source)].built_in


def _name_and_path(registry: Registry, source: str) -> tuple[str, Path]:
    """A path comes before a registered name. `NAME=` is always the registered one."""
    if source and expanded(source).exists():
        return "", expanded(source)
    name, _, location = source.partition("=")
    if location and expanded(location).exists():
        return name, expanded(location)
    if not location and (path := read_locations().get(name.lower())):
        if not path.exists():
            raise UserError(
                f"{name} is registered in {locations_file()} at {path}, which does not exist. "
                f"Mount it, or correct it with `padbench data add {name} PATH`."
            )
        return name.lower(), path
    if not location and name and (source.endswith("=") or name in registry.datasets.names):
        raise UserError(f"{name} is not registered. Use `padbench data add {name} PATH`.")
    raise UserError(
        f"The data path {location or name!r} does not exist. Give a manifest or a dataset's folder."
    )


def _recognises(spec: DatasetSpec, path: Path) -> bool:
    try:
        return bool(load_code(spec)().recognises(path))
    except PLUGIN_ERRORS as error:
        note(f"Skipped the broken adapter {spec.name}. {describe_error(error.__cause__ or error)}.")
        return False
