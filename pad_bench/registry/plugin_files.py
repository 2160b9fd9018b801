"""Imports single-file plugins, as given with `--plugin FILE.py`."""

import sys
from pathlib import Path
from types import ModuleType

from pad_bench.storage import digest, file_digest

MODULE_PREFIX = "padbench_file_"
"""The start of the module name that a plugin file runs under."""

_search_paths: dict[Path, list[str]] = {}
"""The entries that each plugin file has added to `sys.path`.

Only those of the most recently loaded file are on `sys.path` at any time.
"""


def load_plugin_file(file: Path) -> ModuleType:
    """Run a file as a module, unless it has already run with the same content.

    The file can import the modules in its folder. It does not run under its own name, which may
    also be a library's, and it never runs from cached bytecode, which may be stale.
    """
    name = MODULE_PREFIX + digest([str(file), file_digest(file)])[:12]
    _switch_search_path_to(file)
    if name not in sys.modules:
        shared = shared_search_path()
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            _search_paths[file] = [entry for entry in sys.path if entry not in shared]
    return sys.modules[name]


def shared_search_path() -> list[str]:
    """Return `sys.path` without the entries that plugin files have added."""
    added = {entry for entries in _search_paths.values() for entry in entries}
    return [entry for entry in sys.path if entry not in added]


def _switch_search_path_to(file: Path) -> None:
    """Replace other plugin files' entries of `sys.path` with this file's.

    Two plugin files may each have a helper module called `model`, and neither may get the other's.
    """
    wanted = _search_paths.get(file, [])
    for entry in set(sys.path) - {*shared_search_path(), *wanted}:
        sys.path[:] = [other for other in sys.path if other != entry]
        _forget_modules_in(Path(entry).resolve())
    sys.path += [entry for entry in wanted if entry not in sys.path]


def _forget_modules_in(folder: Path) -> None:
    """Remove the modules and packages that were imported from a folder from `sys.modules`."""
    candidates = {path.stem for path in folder.glob("*")} & sys.modules.keys()
    packages = {name for name in candidates if _folder_of(sys.modules[name]) == folder}
    for name in list(sys.modules):
        if name.partition(".")[0] in packages:
            del sys.modules[name]


def _folder_of(module: ModuleType) -> Path:
    """Return the folder that holds a module's file, or a package's folder."""
    package_folders = list(getattr(module, "__path__", ()))
    location = package_folders[0] if package_folders else getattr(module, "__file__", None)
    return Path(location or "/").resolve().parent
