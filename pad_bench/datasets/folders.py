"""Finds a dataset's folders and files, as unpacking and repackaging leave them."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pad_bench.media.images import is_image
from pad_bench.storage import cache_folder, slug

SEARCH_DEPTH = 4
MAX_ENTRIES, MAX_FOLDERS = 2000, 100
"""Past either a folder holds samples or subjects, and is not searched for a dataset."""
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4"}


def folders_below(path: Path) -> Iterator[Path]:
    """The folder and those below it, nearest first, and originals before users' cropped copies."""
    level, cropped = [path] if path.is_dir() else [], []
    for depth in range(SEARCH_DEPTH + 1):
        for folder in sorted(level):
            if "crop" in folder.relative_to(path).as_posix().lower():
                cropped.append(folder)
            else:
                yield folder
        families = map(subfolders, level) if depth < SEARCH_DEPTH else ()
        level = [
            c for family in families if len(family) <= MAX_FOLDERS or not depth for c in family
        ]
    yield from cropped


def subfolders(folder: Path) -> list[Path]:
    return sorted(Path(e.path) for e in islice(_entries(folder), MAX_ENTRIES) if e.is_dir())


def find_folder(path: Path, wanted: Callable[[Path], object]) -> Path | None:
    return next(filter(wanted, folders_below(path)), None)


def find_folders(path: Path, wanted: Callable[[Path], object]) -> dict[str, Path]:
    """The nearest wanted folder of each lower-case name."""
    found: dict[str, Path] = {}
    for folder in filter(wanted, folders_below(path)):
        found.setdefault(folder.name.lower(), folder)
    return found


def common_parent(folders: Collection[Path]) -> Path | None:
    """The nearest folder above them all, so that ids do not depend on the path that was given."""
    above = next(iter(folders)).parents if folders else ()
    return next((p for p in above if all(folder.is_relative_to(p) for folder in folders)), None)


def images_in(folder: Path) -> list[Path]:
    """A folder's images, also where it is doubled, as in `neutral_front/neutral_front`."""
    doubled = folder / folder.name
    return sorted(filter(is_image, (doubled if doubled.is_dir() else folder).iterdir()))


def files_in(folder: Path, suffixes: Collection[str], depth: int = 3) -> Iterator[Path]:
    """In order, down to `depth` folders below. Unlike `rglob`, it follows links."""
    for entry in sorted(_entries(folder), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from files_in(Path(entry.path), suffixes, depth - 1) if depth else ()
        elif entry.name[entry.name.rfind(".") :].lower() in suffixes and entry.is_file():
            yield Path(entry.path)


def videos_in(folder: Path) -> Iterator[Path]:
    return files_in(folder, VIDEO_SUFFIXES)


def download_folder(dataset: str) -> Path:
    """Return a folder in the cache for small files that an adapter downloads, such as lists."""
    return cache_folder() / "downloads" / slug(dataset)


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Less what macOS leaves behind. A closed folder, such as lost+found, is empty."""
    with suppress(PermissionError), os.scandir(folder) as entries:
        yield from (entry for entry in entries if not entry.name.startswith((".", "__")))
