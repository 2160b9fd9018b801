"""Identifies a detector's source, so that an edit never reuses stale scores."""

import ast
import site
import sys
from importlib.metadata import entry_points
from pathlib import Path

from pad_bench import training
from pad_bench.loading import file_of, resolve
from pad_bench.storage import digest, source_digest


def detector_digest(code: str) -> str:
    """Covers its top-level package or file, the plugins it derives from, and shared training."""
    ancestors = {_top(ancestor.__module__) for ancestor in resolve(code).__mro__}
    plugins = {_top(entry.module) for entry in entry_points(group="padbench")}
    file = file_of(code)
    places = _with_neighbours(file) if file else _places(_top(code.partition(":")[0]))
    for name in [*sorted(ancestors & plugins), training.__name__]:
        places += _places(name)
    return digest([source_digest(place) for place in dict.fromkeys(places)])


def _top(module: str) -> str:
    return module.partition(".")[0]


def _places(name: str) -> list[Path]:
    module = sys.modules[name]
    if hasattr(module, "__path__"):
        return list(map(Path, module.__path__))
    file = Path(str(module.__file__))
    installed = str(file.parent) in (*site.getsitepackages(), site.getusersitepackages())
    return [file] if installed else _with_neighbours(file)


def _with_neighbours(file: Path) -> list[Path]:
    """A file, and the modules and packages beside it that it imports, however indirectly."""
    places = [file]
    for place in places:
        sources = sorted(place.rglob("*.py")) if place.is_dir() else [place]
        for name in sorted({name for source in sources for name in _imported(source)}):
            beside = file.parent / name, file.parent / f"{name}.py"
            places += [found for found in beside if found.exists() and found not in places]
    return places


def _imported(source: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except SyntaxError:  # then it cannot be imported either
        return set()
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    named = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {_top(module) for module in plain + named if module} - sys.stdlib_module_names
