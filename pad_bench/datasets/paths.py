"""Finds the file that a user has named, or says why it is not there.

An accented letter has two Unicode forms that look the same. A Mac often stores a name in one form
(NFD) while people type the other (NFC), and on Linux those are different names.
"""

import os
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.storage import expand_user

LOOKUPS_BEFORE_LISTING = 20
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[/\\]|[/\\]{2}[^/\\]")
"""The start of a path on a Windows drive, or on a network share."""


def composed(name: str) -> str:
    """Return a name in the Unicode form NFC, which padbench uses for ids."""
    return unicodedata.normalize("NFC", name)


class PathFinder:
    """Looks for paths whose names may be spelled otherwise on disk. It remembers listings."""

    def __init__(self) -> None:
        self._names_by_folder: dict[Path, dict[str, str]] = {}
        self._lookups: Counter[str] = Counter()
        self._listings: dict[str, set[str]] = {}

    def find(self, path: Path) -> Path | None:
        """Return the path as it is on disk, where any name may have the other Unicode form."""
        # pathlib's `exists` would raise for a name that is too long.
        if self._is_listed(path) or os.path.exists(path):  # noqa: PTH110
            return path
        if path.parent == path or not (folder := self.find(path.parent)):
            return None
        found = folder / self._names_in(folder).get(composed(path.name), path.name)
        return found if os.path.exists(found) else None  # noqa: PTH110

    def why_missing(self, written: str, path: Path) -> str | None:
        """Return sentences with the likely cause and the remedy for a path that `find` misses.

        `written` is the path as the user wrote it. Returns None if no cause is apparent.
        """
        if os.name != "nt" and _WINDOWS_PATH.match(written):
            return (
                "It is a path on a Windows drive or network share. Write where the file is on "
                "this machine."
            )
        missing = path
        while not (folder := self.find(missing.parent)):
            if missing.parent == missing:
                return None
            missing = missing.parent
        if os.path.islink(folder / missing.name):  # noqa: PTH114
            return f"{missing.name} is a link to something that is not there. Fetch or mount it."

        wanted = composed(missing.name).casefold()
        names = sorted(self._names_in(folder))
        for name in names:
            if name.casefold() == wanted:
                return (
                    f"The name on disk is {name}, in another letter case than {missing.name}. "
                    "Write it as it is on disk."
                )
        for name in names:
            if missing == path and Path(name).stem.casefold() in (wanted, Path(wanted).stem):
                return f"Its folder holds {name}, with another extension. Is that the file?"
        return None

    def _is_listed(self, path: Path) -> bool:
        """Return True if the listing of a much used folder has the path, which saves a `stat`."""
        folder, _, name = str(path).rpartition(os.sep)
        if folder not in self._listings:
            self._lookups[folder] += 1
            if self._lookups[folder] < LOOKUPS_BEFORE_LISTING or not folder:
                return False
            self._listings[folder] = set()
            with suppress(OSError), os.scandir(folder) as entries:
                self._listings[folder] = {each.name for each in entries if not each.is_symlink()}
        return name in self._listings[folder]

    def _names_in(self, folder: Path) -> dict[str, str]:
        """Return each name in a folder as it is on disk, by its composed form."""
        if folder not in self._names_by_folder:
            names = sorted(child.name for child in folder.iterdir()) if folder.is_dir() else []
            self._names_by_folder[folder] = {composed(name): name for name in names}
        return self._names_by_folder[folder]


def existing_path(written: str, what: str, remedy: str) -> Path:
    """Return a path that the user has typed as it is on disk, or raise `UserError` with the cause.

    The message starts with `what`. It ends with `remedy` unless there is a likelier one.
    """
    path, finder = expand_user(written), PathFinder()
    if written and (found := finder.find(path)):
        return found
    cause = finder.why_missing(written, path) if written else None
    raise UserError(f"{what} '{written}' does not exist. {cause or remedy}")
