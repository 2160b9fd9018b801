"""Reads data sources with the right adapters, and combines them into the dataset of a run."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from pad_bench.api import Adapter, Dataset, DatasetSpec, UserError, unknown_name_error
from pad_bench.console import note
from pad_bench.datasets.combining import combine
from pad_bench.datasets.locations import read_locations, set_location
from pad_bench.datasets.manifest import read_manifest
from pad_bench.datasets.sources import DataSource, is_built_in, registered_source, source_at
from pad_bench.datasets.spellings import with_checked_names
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error
from pad_bench.storage import cache_folder, expand_user, slug
from pad_bench.tabular.csv_reader import CsvText

MANIFEST_ADAPTER = "manifest"


def load_dataset(
    registry: Registry, sources: Sequence[DataSource], benchmark: Sequence[str] = ()
) -> Dataset:
    """Read all sources, and combine them into one dataset."""
    datasets = [dataset for source in sources for dataset in load_source(registry, source)]
    return complete_and_combine(registry, datasets, benchmark)


def complete_and_combine(
    registry: Registry, datasets: Sequence[Dataset], benchmark: Sequence[str]
) -> Dataset:
    """Combine datasets, adding the registered bona fide samples of those that hold attacks only.

    `benchmark` names the datasets that belong together. With only some of them, the result is
    marked as incomplete.
    """
    completed = list(datasets)
    for dataset in datasets:
        completed += _registered_bona_fides(registry, dataset, completed)
    return with_checked_names(combine(completed, benchmark))


def load_source(
    registry: Registry, source: DataSource, preferred: Collection[str] = ()
) -> list[Dataset]:
    """Read one source. A folder may hold several published datasets.

    If it holds any of the `preferred` datasets, the others in it are skipped.
    """
    name, location = source.name, source.location
    if location is None:
        return [_load_built_in(registry.datasets[str(name)])]
    if isinstance(location, CsvText):
        return [_named_manifest(registry, read_manifest(location), name)]
    if name == MANIFEST_ADAPTER:
        name = None
    if name and is_built_in(registry, name):
        raise UserError(f"{name} is built in, and takes no path. Give your data another name.")
    if name and name in registry.datasets:
        return [_adapter(registry.datasets[name]).load(location)]

    manifest_adapter = _adapter(registry.datasets[MANIFEST_ADAPTER])
    if manifest_adapter.recognises(location):
        return [_named_manifest(registry, manifest_adapter.load(location), name)]
    if name:
        raise unknown_name_error("dataset", name, registry.datasets.names)

    recognised = [entry for entry in registry.datasets if _recognises(entry, location)]
    if not recognised:
        raise UserError(
            f"{location} holds no manifest.csv and is no dataset that padbench knows (see "
            "`padbench list datasets`). Unpack any archives, or add a manifest.csv with the "
            "columns path and label."
        )
    chosen = [entry for entry in recognised if entry.name in preferred] or recognised
    return [_adapter(entry).load(location) for entry in chosen]


def register_dataset(registry: Registry, name: str, path: str | Path) -> Dataset:
    """Read the dataset at a path, and if that works, remember the path under this name."""
    built_in = [entry.name for entry in registry.datasets if entry.spec.built_in]
    reserved = [MANIFEST_ADAPTER, *built_in]
    if name in reserved or not re.fullmatch(r"\w[\w.-]*", name):
        raise UserError(
            f"{name!r} cannot name a dataset. Use letters, digits and hyphens, and none of "
            f"{', '.join(reserved)}."
        )
    if not str(path):
        raise UserError("The path is empty. Give a manifest or a dataset's folder.")
    (dataset,) = load_source(registry, source_at(name, path))
    set_location(name, expand_user(str(path)).absolute())
    return dataset


def _named_manifest(registry: Registry, dataset: Dataset, given_name: str | None) -> Dataset:
    """Give a manifest's dataset the user's name, or else one that no published dataset has."""
    if not given_name and dataset.name.lower() in registry.datasets:
        return replace(dataset, name=f"{dataset.name}-manifest")
    return replace(dataset, name=given_name or dataset.name)


def _load_built_in(entry: Registered[DatasetSpec]) -> Dataset:
    folder = cache_folder() / "datasets" / slug(entry.name)
    with FileLock(folder.with_suffix(".lock")):  # another command may be generating it
        return _adapter(entry).load(folder)


def _registered_bona_fides(
    registry: Registry, dataset: Dataset, loaded: Sequence[Dataset]
) -> list[Dataset]:
    """Load the registered dataset that has the bona fide samples of an attacks-only dataset."""
    if any(other.name in dataset.bona_fide_from for other in loaded):
        return []
    if not all(sample.is_attack for sample in dataset.samples):
        return []
    for name in dataset.bona_fide_from:
        if name in read_locations():
            return load_source(registry, registered_source(name))
    return []


def _adapter(entry: Registered[DatasetSpec]) -> Adapter:
    adapter_class: type[Adapter] = entry.load()
    return adapter_class()


def _recognises(entry: Registered[DatasetSpec], path: Path) -> bool:
    """Ask an adapter whether it can read the path. A broken adapter is skipped with a note."""
    try:
        return bool(_adapter(entry).recognises(path))
    except PLUGIN_ERRORS as error:
        cause = describe_error(error.__cause__ or error)
        note(f"Skipped the broken adapter {entry.name}. {cause}.")
        return False
