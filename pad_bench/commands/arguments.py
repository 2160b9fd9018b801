"""Arguments that several commands take."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from pad_bench.api import UserError


def as_list(values: object) -> list[Any]:
    """From Python, one value may stand for a list of one."""
    return (
        list(values) if isinstance(values, Sequence) and not isinstance(values, str) else [values]
    )


def output_file(name: str | Path, suffixes: Collection[str], inputs: Collection[Path]) -> Path:
    """A file to write, checked before the work starts."""
    file = Path(name).expanduser()
    if file.suffix.lower() not in suffixes or file.is_dir():
        raise UserError(f"Cannot write {file}. Name a file that ends in {' or '.join(suffixes)}.")
    if file.exists() and any(map(file.samefile, inputs)):
        raise UserError(f"{file} is one of the inputs, and would be lost. Write another file.")
    return file


def new_folder(name: str | Path) -> Path:
    folder = Path(name).expanduser()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder. Give --out a new one.")
    return folder
