"""Helps adapters to find a dataset's folders and files.

Unpacking and repackaging often leave a dataset a few folders deeper than it was published, with
system files among its own. These functions allow for both.
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pad_bench.media.images import is_image
from pad_bench.storage import cache_folder, slug

SEARCH_DEPTH = 4
"""The number of levels below the user's path in which a dataset is searched for."""
MAX_ENTRIES = 2000
"""The most entries that are read when listing subfolders. A larger folder holds samples."""
MAX_SUBFOLDERS = 100
"""A folder with more subfolders than this has one for each subject, and is not searched."""
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4"}


def folders_below(path: Path) -> Iterator[Path]:
    """Yield `path` and the folders up to four levels below it, in the order to search them.

    The shallowest folders come first, and those of one level are sorted. Users often keep cropped
    copies beside the originals, so folders with `crop` anywhere in their path below `path` come
    last of all.

    To keep the search fast, it does not descend from a folder with more than 100 subfolders,
    unless that folder is `path` itself. The limits of `subfolders` apply too. Nothing is yielded
    if `path` is not a folder.
    """
    level = [path] if path.is_dir() else []
    cropped_copies = []
    for depth in range(SEARCH_DEPTH + 1):
        for folder in sorted(level):
            if "crop" in folder.relative_to(path).as_posix().lower():
                cropped_copies.append(folder)
            else:
                yield folder
        if depth == SEARCH_DEPTH:
            break
        next_level = []
        for folder in level:
            children = subfolders(folder)
            if depth == 0 or len(children) <= MAX_SUBFOLDERS:
                next_level += children
        level = next_level
    yield from cropped_copies


def subfolders(folder: Path) -> list[Path]:
    """Return the folders directly inside `folder`, sorted, including links to folders.

    Names that start with `.` or `__`, such as `__MACOSX`, are skipped. A folder that may not be
    read counts as empty.

    This is meant for finding a dataset's layout, so it reads only the first 2,000 entries of the
    folder, whether they are files or folders. To list samples, use `files_in`, which has no limit.
    """
    entries = islice(_visible_entries(folder), MAX_ENTRIES)
    return sorted(Path(entry.path) for entry in entries if entry.is_dir())


def find_folder(path: Path, matches: Callable[[Path], object]) -> Path | None:
    """Return the first folder at or below `path` for which `matches(folder)` is true, or None.

    Folders are tried in the order of `folders_below`, so the shallowest match wins. `matches` may
    return any value that can be tested for truth, such as a list. Use this to find the root of a
    dataset:

        root = find_folder(path, lambda folder: (folder / "labels.json").is_file())
    """
    return next(filter(matches, folders_below(path)), None)


def find_folders(path: Path, matches: Callable[[Path], object]) -> dict[str, Path]:
    """Return the folders at or below `path` for which `matches(folder)` is true, by name.

    The keys are the folders' names in lower case. If several matches have the same name, the first
    in the order of `folders_below` wins. The result is empty if nothing matches. Use this for a
    dataset that comes in several archives, which a user may have unpacked in different places:

        folders = find_folders(path, lambda folder: folder.name.lower() in ("train", "test"))
    """
    by_name: dict[str, Path] = {}
    for folder in filter(matches, folders_below(path)):
        by_name.setdefault(folder.name.lower(), folder)
    return by_name


def common_parent(folders: Collection[Path]) -> Path | None:
    """Return the deepest folder that holds all of `folders`. For one folder, that is its parent.

    Make sample ids relative to this folder, so that they do not depend on which of the enclosing
    folders the user gave. The paths are compared as they are written, without resolving links.
    Returns None if `folders` is empty, or if they have no parent in common.
    """
    if not folders:
        return None
    first = next(iter(folders))
    for parent in first.parents:
        if all(folder.is_relative_to(parent) for folder in folders):
            return parent
    return None


def images_in(folder: Path) -> list[Path]:
    """Return the image files directly inside `folder`, sorted.

    An image is anything with one of the `IMAGE_SUFFIXES`, in any letter case, whose name does not
    start with `.`. No file is opened.

    Unpacking an archive often nests a folder in another of the same name, as in
    `neutral_front/neutral_front`. In that case, the images of the inner folder are returned.
    """
    nested = folder / folder.name
    image_folder = nested if nested.is_dir() else folder
    return sorted(file for file in image_folder.iterdir() if is_image(file))


def files_in(folder: Path, suffixes: Collection[str], depth: int = 3) -> Iterator[Path]:
    """Yield the files in `folder` and its subfolders that have one of the `suffixes`.

    Give the suffixes in lower case and with their dot, as in `{".png"}`. They match file names in
    any letter case. `depth` is the number of levels of subfolders to enter, so 0 gives only the
    files directly inside `folder`.

    The walk is depth first, and takes each folder's entries in the order of their names. Unlike
    `Path.rglob`, it follows links to folders. Names that start with `.` or `__` are skipped, and a
    folder that may not be read counts as empty.
    """
    for entry in sorted(_visible_entries(folder), key=lambda entry: entry.name):
        if entry.is_dir():
            if depth != 0:
                yield from files_in(Path(entry.path), suffixes, depth - 1)
            continue
        suffix = entry.name[entry.name.rfind(".") :].lower()
        if suffix in suffixes and entry.is_file():
            yield Path(entry.path)


def videos_in(folder: Path) -> Iterator[Path]:
    """Yield the video files in `folder` and up to three levels below it, as `files_in` does.

    A video is a file whose name ends in `.avi`, `.m4v`, `.mkv`, `.mov` or `.mp4`, in any letter
    case. No file is opened.
    """
    return files_in(folder, VIDEO_SUFFIXES)


def download_folder(dataset: str) -> Path:
    """Return the folder in which the adapter of the named dataset may keep what it downloads.

    It is meant for small files, such as official lists that the dataset's archive lacks. The
    folder is in padbench's cache, so it may be emptied at any time. This function does not create
    it.
    """
    return cache_folder() / "downloads" / slug(dataset)


def _visible_entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Yield a folder's entries, except hidden ones and those that macOS adds to archives.

    A folder that may not be read, such as `lost+found`, yields nothing.
    """
    with suppress(PermissionError), os.scandir(folder) as entries:
        yield from (entry for entry in entries if not entry.name.startswith((".", "__")))
