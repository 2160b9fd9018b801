"""Writes the manifest that a folder of class folders stands for, for the user to edit."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pad_bench.api import UserError
from pad_bench.cache.file_facts import load_facts, store_facts
from pad_bench.datasets.attributes import SUBJECT_GUESSED
from pad_bench.datasets.class_folders import Capture
from pad_bench.storage import digest, file_digest, write_text

ALWAYS_WRITTEN = ("path", "label", "attack", "subject")
"""The columns that are written even if they are empty, as most users should fill them in."""


def manifest_rows(captures: Sequence[Capture], root: Path, file: Path) -> pd.DataFrame:
    """Return the rows of the manifest `file`. Its paths are absolute unless it is in `root`."""
    is_in_root = file.parent.resolve() == root.resolve()
    start = "" if is_in_root else f"{root.resolve().as_posix()}/"
    columns: dict[str, list[str]] = {
        "path": [_path_cell(start + each.path) for each in captures],
        "label": [each.label for each in captures],
        "attack": [each.attack for each in captures],
        "category": [each.category for each in captures],
        "subject": ["".join(each.subjects[:1]) for each in captures],
        "subject2": ["".join(each.subjects[1:]) for each in captures],
        SUBJECT_GUESSED: ["yes" if each.subject_guessed else "" for each in captures],
        "video": [each.video for each in captures],
        "split": [each.split or "" for each in captures],
    }
    return pd.DataFrame(
        {name: cells for name, cells in columns.items() if name in ALWAYS_WRITTEN or any(cells)}
    )


def refuse_to_overwrite(file: Path) -> None:
    """Raise `UserError` if the file exists, unless it is still as `write_rows` wrote it."""
    if file.exists() and not load_facts([_written_key(file)]):
        raise UserError(
            f"{file} exists and may hold your edits. Delete it first, or write another file with "
            "--out."
        )


def write_rows(rows: pd.DataFrame, file: Path) -> None:
    """Write a manifest, and remember in the cache that this content has no edits."""
    # Excel needs a byte-order mark to read accents as UTF-8.
    text = rows.to_csv(index=False, lineterminator="\n")
    write_text(file, text if text.isascii() else f"\ufeff{text}")
    store_facts({_written_key(file): "yes"})


def _written_key(file: Path) -> str:
    return digest(["written manifest", str(file.resolve()), file_digest(file)])


def _path_cell(path: str) -> str:
    """Spell a path so that it is no formula, and loses no space when its cell is stripped."""
    if not (path[0].isalnum() or path[0] == "/"):
        path = f"./{path}"
    return f"{path}/" if path[-1].isspace() else path
