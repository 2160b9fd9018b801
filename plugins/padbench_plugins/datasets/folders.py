"""Finds a dataset's folders and pictures, as unpacking and repackaging leave them."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path

from pad_bench.data.images import is_image

SEARCH_DEPTH = 4
MOST_ENTRIES = 2000
"""Past this many entries a folder holds samples, and is not searched for further folders."""


def folders_below(path: Path) -> Iterator[Path]:
    """The folder and those below it, nearest first, and originals before users' cropped copies."""
    level = [path] if path.is_dir() else []
    for _ in range(SEARCH_DEPTH + 1):
        yield from sorted(level, key=lambda folder: ("crop" in str(folder).lower(), folder))
        level = [child for folder in level for child in subfolders(folder)]


def subfolders(folder: Path) -> list[Path]:
    entries = islice(folder.glob("*"), MOST_ENTRIES)  # `iterdir` would fail on lost+found
    return sorted(e for e in entries if not e.name.startswith((".", "__")) and e.is_dir())


def find_folder(path: Path, wanted: Callable[[Path], object]) -> Path | None:
    return next(filter(wanted, folders_below(path)), None)


def first_of_each(path: Path, wanted: Callable[[Path], object]) -> dict[str, Path]:
    """The nearest wanted folder of each lower-case name."""
    found: dict[str, Path] = {}
    for folder in filter(wanted, folders_below(path)):
        found.setdefault(folder.name.lower(), folder)
    return found


def common_parent(folders: Collection[Path]) -> Path | None:
    """The nearest folder above them all, so that ids do not depend on the path that was given."""
    above = next(iter(folders)).parents if folders else ()
    return next((p for p in above if all(folder.is_relative_to(p) for folder in folders)), None)


def pictures(folder: Path) -> list[Path]:
    """A folder's images, also where it is doubled, as in `neutral_front/neutral_front`."""
    doubled = folder / folder.name
    return sorted(filter(is_image, (doubled if doubled.is_dir() else folder).iterdir()))
