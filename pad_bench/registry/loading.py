"""Imports the code that a spec names: from an installed module, or from a single file."""

import sys
import traceback
from contextlib import redirect_stdout
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from pad_bench.api import DatasetSpec, DetectorSpec, MetricSpec, UserError
from pad_bench.storage import digest, file_digest

PLUGIN_ERRORS = (Exception, SystemExit)
"""How a plugin's code may end."""
_paths_of: dict[Path, list[str]] = {}
"""What each plugin file has added to `sys.path`. Only the last used file's entries are on it."""


def load_code(spec: DatasetSpec | DetectorSpec | MetricSpec) -> Any:
    try:
        with redirect_stdout(sys.stderr):
            return resolve(spec.code)
    except PLUGIN_ERRORS as error:
        raise UserError(
            f"Cannot load {spec.name!r} from {spec.code}: {describe_error(error)}. "
            "Repair or reinstall its plugin."
        ) from error


def resolve(code: str) -> Any:
    """`module:Name`; or from a plugin file, `FILE.py:Name` or `FILE.py:module Name`."""
    if not (file := file_of(code)):
        return resolve_name(code)
    loaded, name = load_file(file), code.rpartition(":")[2].rpartition(" ")[2]
    return attrgetter(name)(import_module(module_of(code)) if module_of(code) else loaded)


def file_of(code: str) -> Path | None:
    file = Path(code.rpartition(":")[0])
    return file if file.is_absolute() else None


def module_of(code: str) -> str:
    """Empty for code in a plugin file itself."""
    before, _, after = code.rpartition(":")
    return after.rpartition(" ")[0] if file_of(code) else before


def load_file(file: Path) -> ModuleType:
    """Run a file as a module, once for each content. It can import the modules beside it."""
    # Not under its own name, which may be a library's, nor from bytecode, which may be stale.
    name = f"padbench_file_{digest([str(file), file_digest(file)])[:12]}"
    _switch_to(file)
    if name not in sys.modules:
        before = shared_paths()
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
            _paths_of[file] = [entry for entry in sys.path if entry not in before]
    return sys.modules[name]


def shared_paths() -> list[str]:
    """`sys.path` without what plugin files have added."""
    own = {entry for entries in _paths_of.values() for entry in entries}
    return [entry for entry in sys.path if entry not in own]


def _switch_to(file: Path) -> None:
    """Two plugin files may each have a helper called `model`, and neither may get the other's."""
    wanted = _paths_of.get(file, [])
    for entry in set(sys.path) - {*shared_paths(), *wanted}:
        sys.path[:] = [other for other in sys.path if other != entry]
        folder = Path(entry).resolve()
        tops = {path.stem for path in folder.glob("*")} & sys.modules.keys()
        own = {top for top in tops if _folder_of(sys.modules[top]) == folder}
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            del sys.modules[name]
    sys.path += [entry for entry in wanted if entry not in sys.path]


def _folder_of(module: ModuleType) -> Path:
    place = next(iter(getattr(module, "__path__", ())), None) or getattr(module, "__file__", None)
    return Path(place or "/").resolve().parent


def module_exists(module: str) -> bool:
    """Found without importing it or the packages above it."""
    if module in sys.modules:
        return True
    top, *parts = module.split(".")
    spec = find_spec(top) if top else None
    for part in parts:
        places = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(places)) if places else None
    return spec is not None


def describe_error(error: BaseException) -> str:
    """An error in a line, with the last place in it that is neither padbench's nor a library's."""
    own = Path(__file__).parents[1]
    places = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(own)
        and not frame.filename.startswith(("<", sys.prefix, sys.base_prefix))
    ]
    text = " ".join(str(error).split()).rstrip(".")
    return f"{type(error).__name__}: {text}{''.join(places[-1:])}"
