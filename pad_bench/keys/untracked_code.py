"""Catches the code that a detector loads although no import statement leads to it.

A pickle, a configuration file or a changed `sys.path` can load such code, and reading the source
cannot reveal it. So the worker lists it once the job has run, and stores the list in the record.
Planning then compares the list with the files as they are now.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.keys.detector_code import covered_files, own_folders
from pad_bench.keys.syntax import source_digest
from pad_bench.registry.code import CodeRef

_PADBENCH_FOLDER = Path(__file__).resolve().parents[1]


def loaded_untracked_code(code: CodeRef, helpers: Sequence[CodeRef] = ()) -> dict[str, str]:
    """Return the digest of each module that this process has loaded, but the job's key lacks.

    Only the detector's own folders are searched. A key is the module's path within such a folder.
    `helpers` is the other code that the job's key covers.
    """
    covered = covered_files(code).union(*map(covered_files, set(helpers)))
    untracked = {}
    for file in sorted(_loaded_files() - covered):
        for folder in own_folders(code):
            if file.is_relative_to(folder) and not _is_installed_below(folder, file):
                untracked[file.relative_to(folder).as_posix()] = source_digest([file])
    return untracked


def changed_untracked_code(code: CodeRef, stored: Mapping[str, str]) -> dict[str, str | None]:
    """Return the new digest of each stored module that has changed, or None if it is gone."""
    changed = {}
    for path, stored_digest in stored.items():
        files = [folder / path for folder in own_folders(code) if (folder / path).is_file()]
        current_digest = source_digest(files[:1]) if files else None
        if current_digest != stored_digest:
            changed[path] = current_digest
    return changed


def _loaded_files() -> set[Path]:
    files = set()
    for module in list(sys.modules.values()):
        # A lazy module may import itself when it is asked for an attribute that it lacks.
        name = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(name, str) and Path(name).is_absolute() and Path(name).is_file():
            files.add(Path(name).resolve())
    return files


def _is_installed_below(folder: Path, file: Path) -> bool:
    """Tell whether a file is part of Python, a library or padbench, such as in `folder/.venv`."""
    installations = [Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve(), _PADBENCH_FOLDER]
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(file.relative_to(folder).parts)
    return is_library or any(
        file.is_relative_to(installation) and installation.is_relative_to(folder)
        for installation in installations
    )
