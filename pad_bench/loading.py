"""Imports the code that a spec names: from an installed module, or from a single file."""

import sys
import traceback
from contextlib import redirect_stdout
from importlib.machinery import PathFinder
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from pad_bench.api import DatasetSpec, DetectorSpec, MetricSpec, UserError
from pad_bench.storage import digest, file_digest

BREAKS = (Exception, SystemExit)
"""How a plugin's code may end."""


def load_code(spec: DatasetSpec | DetectorSpec | MetricSpec) -> Any:
    try:
        with redirect_stdout(sys.stderr):
            return resolve(spec.code)
    except BREAKS as error:
        raise UserError(
            f"Cannot load {spec.name!r} from {spec.code}: {cause_of(error)}. "
            "Repair or reinstall its plugin."
        ) from error


def resolve(code: str) -> Any:
    """`module:Name`, or `FILE.py:Name`."""
    file = file_of(code)
    return attrgetter(code.rpartition(":")[2])(load_file(file)) if file else resolve_name(code)


def file_of(code: str) -> Path | None:
    file = Path(code.rpartition(":")[0])
    return file if file.is_absolute() else None


def load_file(file: Path) -> ModuleType:
    """Run a file as a module, once for each content. It can import the modules beside it."""
    # Not under its own name, which may be a library's, nor from bytecode, which may be stale.
    name = f"padbench_file_{digest([str(file), file_digest(file)])[:12]}"
    if name not in sys.modules:
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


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


def cause_of(error: BaseException) -> str:
    """An error in a line, with the last place in it that is neither padbench's nor a library's."""
    own = Path(__file__).parent
    places = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(own)
        and not frame.filename.startswith(("<", sys.prefix, sys.base_prefix))
    ]
    text = " ".join(str(error).split()).rstrip(".")
    return f"{type(error).__name__}: {text}{''.join(places[-1:])}"
