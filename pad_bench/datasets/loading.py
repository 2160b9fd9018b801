"""Reads data sources with the right adapters, and combines them into the dataset of a run."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from filelock import FileLock

from pad_bench.api import Adapter, Dataset, DatasetSpec, Split, UserError
from pad_bench.console import abbreviate, note
from pad_bench.datasets.class_folders import read_class_folders
from pad_bench.datasets.combining import combine
from pad_bench.datasets.declarations import Declarations
from pad_bench.datasets.locations import read_locations, set_location
from pad_bench.datasets.manifest import read_manifest
from pad_bench.datasets.sources import DataSource, is_built_in, registered_source, source_at
from pad_bench.datasets.spellings import with_checked_names
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error
from pad_bench.storage import cache_folder, slug
from pad_bench.tabular.csv_reader import CsvText

MANIFEST_ADAPTER = "manifest"


def load_dataset(
    registry: Registry,
    sources: Sequence[DataSource],
    benchmark: Sequence[str] = (),
    default_split: Split = "train",
) -> Dataset:
    """Read all sources, and combine them into one dataset."""
    datasets = [dataset for source in sources for dataset in load_source(registry, source)]
    return complete_and_combine(registry, datasets, benchmark, default_split)


def complete_and_combine(
    registry: Registry, datasets: Sequence[Dataset], benchmark: Sequence[str], default_split: Split
) -> Dataset:
    """Combine datasets, adding the registered bona fide samples of those that hold attacks only.

    `benchmark` names the datasets that belong together. With only some of them, the result is
    marked as incomplete. `default_split` is for a dataset without splits beside one with splits.
    """
    completed = list(datasets)
    for dataset in datasets:
        completed += _registered_bona_fides(registry, dataset, completed)
    return with_checked_names(combine(completed, benchmark, default_split))


def load_source(
    registry: Registry, source: DataSource, preferred: Collection[str] = ()
) -> list[Dataset]:
    """Read one source. A folder may hold several published datasets.

    If it holds any of the `preferred` datasets, the others in it are skipped. A folder's manifest
    comes before a published dataset in it, and that comes before its class folders.
    """
    name, location, declared = source.name, source.location, source.declared
    if location is None:
        return [_load_built_in(registry.datasets[str(name)])]
    if name == MANIFEST_ADAPTER:
        name = None
    if isinstance(location, Path) and name and name in registry.datasets:
        if is_built_in(registry, name):
            raise UserError(f"{name} is built in, and takes no path. Give your data another name.")
        return [_load_published(registry.datasets[name], location, declared)]

    manifest_adapter = _adapter(registry.datasets[MANIFEST_ADAPTER])
    if isinstance(location, CsvText) or manifest_adapter.recognises(location):
        dataset = read_manifest(location, labels=declared.labels, columns=declared.columns)
        return [_with_own_name(registry, dataset, name)]

    recognised = recognising_adapters(registry, location)
    if not recognised:
        return [_load_class_folders(registry, location, name, declared)]
    if name:
        raise UserError(
            f"{location} holds {abbreviate([entry.name for entry in recognised])}, and a published "
            f"dataset keeps its name. Write {recognised[0].name} in place of {name}. If these are "
            "your own files, list them with `padbench data manifest`."
        )
    chosen = [entry for entry in recognised if entry.name in preferred] or recognised
    return [_load_published(entry, location, declared) for entry in chosen]


def recognising_adapters(registry: Registry, folder: Path) -> list[Registered[DatasetSpec]]:
    """Return the adapter of each published dataset in a folder."""
    return [
        entry
        for entry in registry.datasets
        if entry.name != MANIFEST_ADAPTER and _recognises(entry, folder)
    ]


def register_dataset(
    registry: Registry, name: str, path: str | Path, declared: Declarations
) -> Dataset:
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
    source = replace(source_at(name, path), declared=declared)
    (dataset,) = load_source(registry, source)
    set_location(name, Path(str(source.location)).absolute(), declared)
    return dataset


def _load_published(entry: Registered[DatasetSpec], path: Path, declared: Declarations) -> Dataset:
    if declared:
        note(f"--label and --column do not apply to {entry.name}, which has its own labels.")
    return _adapter(entry).load(path)


def _load_class_folders(
    registry: Registry, folder: Path, name: str | None, declared: Declarations
) -> Dataset:
    """Read class folders. If that fails under a name close to an adapter's, mention the adapter."""
    try:
        return _with_own_name(registry, read_class_folders(folder, declared), name)
    except UserError as error:
        published = [entry.name for entry in registry.datasets if entry.spec.obtain]
        for nearest in get_close_matches(name or "", published, n=1, cutoff=0.75):
            raise UserError(f"{error} Did you mean the dataset {nearest!r}?") from error
        raise


def _with_own_name(registry: Registry, dataset: Dataset, given_name: str | None) -> Dataset:
    """Give the user's own dataset their name for it, or else one that no published dataset has."""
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
