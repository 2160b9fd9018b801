"""Lists the stills and videos below a folder of the user's own, so that none goes unnoticed."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.datasets.folders import VIDEO_SUFFIXES
from pad_bench.media.images import IMAGE_SUFFIXES
from pad_bench.storage import cache_folder, models_folder

MAX_FILES = 2_000_000
ALL_VIDEO_SUFFIXES = VIDEO_SUFFIXES | {
    *(".3gp", ".asf", ".flv", ".gif", ".m2ts", ".mjpeg", ".mpeg", ".mpg", ".mts", ".mxf"),
    *(".ogv", ".webm", ".wmv"),
}
"""Users' own videos come in more containers than those of published datasets."""
SIDE_CAR_SUFFIXES = {
    *(".aae", ".css", ".csv", ".db", ".html", ".ini", ".ipynb", ".js", ".json", ".lock", ".log"),
    *(".md", ".pdf", ".pts", ".py", ".sh", ".srt", ".svg", ".tem", ".toml", ".tsv", ".txt"),
    *(".xlsx", ".xml", ".xmp", ".yaml", ".yml"),
}
"""The files that are known to hold no capture, and so are passed over without a word."""
SYSTEM_FOLDERS = {
    "$recycle.bin",
    "@eadir",
    "__macosx",
    "__pycache__",
    "lost+found",
    "system volume information",
}
EXPLANATIONS_MARK = b"# These pictures show faces."
"""The start of the `.gitignore` file that `padbench explain` puts beside its pictures."""


@dataclass
class FolderContent:
    """The names of the files directly inside one folder, in natural order."""

    parts: tuple[str, ...]
    """The names of the folders that lead here, from the folder where the listing began."""
    images: list[str] = field(default_factory=list)
    videos: list[str] = field(default_factory=list)
    side_cars: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """The files of any other type. They may be captures that padbench cannot read."""

    @property
    def media(self) -> list[str]:
        return self.images + self.videos

    def path_of(self, name: str) -> str:
        """Return the path of one of these files, from the folder where the listing began."""
        return "/".join((*self.parts, name))


def list_media(root: Path) -> list[FolderContent]:
    """Return the content of `root` and of each folder below it, at any depth.

    Links are followed, except those that lead back up. Hidden files, the folders of operating
    systems and padbench's own pictures are left out. A folder that may not be read raises
    `OSError`, and a link that leads nowhere raises `UserError`, as either may hide samples.
    """
    contents = []
    file_count = 0
    for content in _walk(root, (), {cache_folder().resolve(), models_folder().resolve()}):
        contents.append(content)
        file_count += len(content.media) + len(content.others)
        if file_count > MAX_FILES:
            raise UserError(f"{root} holds over {MAX_FILES:,} files, which is the limit.")
    return contents


def _walk(folder: Path, parts: tuple[str, ...], avoided: set[Path]) -> Iterator[FolderContent]:
    """Yield a folder's content, and then that of each subfolder that is not among the `avoided`."""
    content = FolderContent(parts)
    children = []
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in sorted(visible, key=lambda entry: natural_order(entry.name)):
        suffix = entry.name[entry.name.rfind(".") :].lower()
        if entry.is_dir():
            children.append(Path(entry.path))
        elif suffix in SIDE_CAR_SUFFIXES:
            content.side_cars.append(entry.name)
        elif entry.is_symlink() and not entry.is_file():
            raise UserError(
                f"{entry.path} is a link to {Path(entry.path).readlink()}, which is not there. "
                "Fetch or mount it, or remove the link."
            )
        elif suffix in IMAGE_SUFFIXES and entry.is_file():
            content.images.append(entry.name)
        elif suffix in ALL_VIDEO_SUFFIXES and entry.is_file():
            content.videos.append(entry.name)
        else:
            content.others.append(entry.name)
    yield content

    if children:
        real_folder = folder.resolve()
        avoided = avoided | {real_folder, *real_folder.parents}
    for child in children:
        if child.name.lower() in SYSTEM_FOLDERS or child.resolve() in avoided:
            continue
        if not _holds_explanations(child):
            yield from _walk(child, (*parts, child.name), avoided)


def _holds_explanations(folder: Path) -> bool:
    mark = folder / ".gitignore"
    return mark.is_file() and mark.read_bytes().startswith(EXPLANATIONS_MARK)


def natural_order(name: str) -> tuple[str, str]:
    """Return a key that sorts `photo2` before `photo10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name), name
