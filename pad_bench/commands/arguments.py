"""The types of the arguments that several commands take, and their conversions."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.datasets.declarations import Declarations
from pad_bench.datasets.sources import DataSource, parse_source, with_declarations
from pad_bench.registry import Registry
from pad_bench.tabular.csv_reader import CsvFile
from pad_bench.tabular.dataframes import as_csv_text

# Wherever a command takes a list, a single value may stand for a list of one.
Names = str | Sequence[str] | None
Paths = str | Path | Sequence[str | Path] | None
FileOrFrame = str | Path | pd.DataFrame
"""A score file or a manifest, given by its path or as a DataFrame."""
FilesOrFrames = FileOrFrame | Sequence[FileOrFrame] | None
TextsOrNumbers = str | float | Sequence[str | float] | None
DetectorOptions = Mapping[str, object] | None
Columns = Mapping[str, str | int | np.integer] | None
Labels = Mapping[Any, str] | None

PLOT_SUFFIXES = (".svg", ".png", ".pdf")


# mypy takes a `str` for a sequence, so one generic signature would not do.
@overload
def as_list(values: Names) -> list[str]: ...
@overload
def as_list(values: Paths) -> list[str | Path]: ...
@overload
def as_list(values: FilesOrFrames) -> list[FileOrFrame]: ...
@overload
def as_list(values: object) -> list[Any]: ...
def as_list(values: object) -> list[Any]:
    if values is None:
        return []
    return list(values) if isinstance(values, list | tuple) else [values]


def as_file(table: FileOrFrame, name: str = "DataFrame") -> str | CsvFile:
    """Let a DataFrame stand in for a CSV file. `name` is what messages call it."""
    return as_csv_text(table, name) if isinstance(table, pd.DataFrame) else table


def data_arguments(data: FilesOrFrames) -> list[str | CsvFile]:
    return [as_file(table) for table in as_list(data)]


def data_sources(
    registry: Registry, data: FilesOrFrames, labels: Labels = None, columns: Columns = None
) -> list[DataSource]:
    sources = [parse_source(registry, argument) for argument in data_arguments(data)]
    return with_declarations(sources, Declarations.of(labels, columns))


def required_data_sources(
    registry: Registry, data: FilesOrFrames, labels: Labels = None, columns: Columns = None
) -> list[DataSource]:
    sources = data_sources(registry, data, labels, columns)
    if not sources:
        raise UserError("No data was given. Name a dataset, a manifest or a dataset's folder.")
    return sources


def output_file(name: str | Path, suffixes: Collection[str], inputs: Collection[Path] = ()) -> Path:
    """Check, before the work starts, that a file can be written without losing an input."""
    file = Path(name).expanduser()
    if file.suffix.lower() not in suffixes or file.is_dir():
        raise UserError(f"Cannot write {file}. Name a file that ends in {' or '.join(suffixes)}.")
    if file.exists() and any(map(file.samefile, inputs)):
        raise UserError(f"{file} is one of the inputs, and would be lost. Write another file.")
    return file


def new_folder(name: str | Path) -> Path:
    """Check that a folder does not exist yet, or is empty."""
    folder = Path(name).expanduser()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder. Give --out a new one.")
    return folder
