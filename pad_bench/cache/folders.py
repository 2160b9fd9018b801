"""Locates, measures and clears the subfolders of the cache that hold what is derived from data."""

import errno
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from pad_bench.api import UserError
from pad_bench.storage import cache_folder, writing_to_cache

PARTS = {
    "crops": "Face crops",
    "faces": "Where the faces were found",
    "features": "Detectors' features",
    "audits": "Audits' cues",
    "sheets": "Contact sheets",
    "digests": "Datasets' digests",
}
"""A description of each of these subfolders, which are called the cache's parts, by name."""

_FOLDER_NAME = re.compile(r"([0-9a-f]{16})|[0-9a-f]{2}")
"""The name of a folder that padbench creates within a part: the start of a digest."""
_FILE_NAME = re.compile(r"([0-9a-f]{64}|\.partial-[0-9a-f]{32})(\.\w+)?")
"""The name of an entry, which is a digest, or of an entry that is still being written."""


def _entry_folders(part: str) -> list[Path]:
    """Return the folders within a part that padbench created, judging by the names in them.

    The user may have put the cache in a folder that also holds other files. Those files must be
    neither counted nor deleted.
    """
    folders = (cache_folder() / part).glob("*/")
    return sorted(
        folder
        for folder in folders
        if _FOLDER_NAME.fullmatch(folder.name) and _holds_only_entries(folder)
    )


def _holds_only_entries(folder: Path) -> bool:
    return all(_FILE_NAME.fullmatch(name) for _, _, names in os.walk(folder) for name in names)


def part_bytes(part: str) -> int:
    """Return the total size of the entries in one part of the cache."""
    total = 0
    for folder in _entry_folders(part):
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(FileNotFoundError):  # another command has just renamed it
                    total += Path(parent, name).stat().st_size
    return total


def clear_part(part: str) -> None:
    """Delete the entries in one part of the cache."""
    for folder in _entry_folders(part):
        shutil.rmtree(folder, onerror=_raise_unless_concurrent_change)


def _raise_unless_concurrent_change(
    function: object, path: str, exception_info: tuple[Any, Any, Any]
) -> None:
    """Ignore the errors that arise when another command writes to a folder during its deletion."""
    _, error, _ = exception_info
    if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
        raise error


def entry_file(part: str, key: str, suffix: str) -> Path:
    """Return the path of an entry. The key's first two digits name a folder, to keep each small."""
    return Path(entry_file_name(str(cache_folder() / part), key, suffix))


def entry_file_name(part_folder: str, key: str, suffix: str) -> str:
    """Return the same path as text, which is many times faster to build."""
    return f"{part_folder}/{key[:2]}/{key}{suffix}"


def existing_keys(part: str, keys: Iterable[str], suffix: str) -> set[str]:
    """Return those of the keys that have an entry. This lists folders, and opens no entry."""
    wanted = set(keys)
    found: set[str] = set()
    for prefix in {key[:2] for key in wanted}:
        with suppress(OSError):
            names = os.listdir(cache_folder() / part / prefix)  # noqa: PTH208, as Paths are slow
            found |= wanted.intersection(name.removesuffix(suffix) for name in names)
    return found


def free_bytes() -> int:
    """Return the free space on the cache's disk. This creates the cache folder if necessary."""
    with writing_to_cache():
        cache_folder().mkdir(parents=True, exist_ok=True)
    return shutil.disk_usage(cache_folder()).free


def require_free_space(needed_bytes: int) -> None:
    """Raise a `UserError` if the cache's disk has too little space for crops of this total size."""
    if needed_bytes > free_bytes():
        raise UserError(
            f"The crops need about {decimal(needed_bytes)}, and {cache_folder()} has "
            f"{decimal(free_bytes())} free. Set PADBENCH_CACHE to a larger disk, or make room "
            "with `padbench data cache --clear`."
        )
