"""Identifies a detector's source and its options' files, so that no edit goes unseen."""

import ast
import os
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from pad_bench import training
from pad_bench.api import Options, UserError
from pad_bench.datasets.locations import expanded
from pad_bench.registry.loading import file_of, module_of, resolve
from pad_bench.storage import digest, file_digest, source_digest


def detector_digest(code: str) -> str:
    """Covers its file or top-level package, the plugins that it derives from, and `training`.

    It also covers what those import, unless that is an installed library.
    """
    ancestors = {_top(ancestor.__module__) for ancestor in resolve(code).__mro__}
    plugins = {_top(entry.module) for entry in entry_points(group="padbench")}
    file = file_of(code)
    names = filter(None, [_top(module_of(code)), *sorted(ancestors & plugins)])
    places = [*filter(None, [file]), *(place for name in names for place in _places(name))]
    places = list(dict.fromkeys(places))
    for place in places:  # which grows
        sources = sorted(place.rglob("*.py")) if place.is_dir() else [place]
        for name in sorted({name for source in sources for name in _imported(source)}):
            found = _places(name)
            if file and place.parent == file.parent:
                _refuse_shadowed(name, found, file)
            places += [new for new in found if new not in places and not _is_library(new.parent)]
    return digest([source_digest(place) for place in (*places, *_places(training.__name__))])


def options_digest(options: Options) -> str:
    """Files count by their content, and not by where they lie."""
    return digest(_plain(options.model_dump()))


def option_files(options: Options) -> list[tuple[str, str]]:
    """The digest of each file or folder that the options name, however deeply, with its option.

    Text counts too if it is the path of a file, since an author may not have declared a `Path`.
    """
    dumped = options.model_dump()
    return [(name, digest(_plain(path))) for name in dumped for path in _paths(dumped[name])]


def _paths(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, str) and os.path.isfile(expanded(value)):  # noqa: PTH113 (never raises)
        yield expanded(value)
    elif isinstance(value, Mapping):
        yield from _paths(list(value.values()))
    elif isinstance(value, set | frozenset):
        yield from sorted(_paths(list(value)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths(item)


def _plain(value: object) -> object:
    if isinstance(value, Path) and value.is_dir():
        files = sorted(file for file in value.rglob("*") if file.is_file())
        return [(file.relative_to(value).as_posix(), file_digest(file)) for file in files]
    if isinstance(value, Path) and value.is_file():
        return file_digest(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(digest(_plain(item)) for item in value)
    return list(map(_plain, value)) if isinstance(value, list | tuple) else repr(value)


def _top(module: str) -> str:
    return module.partition(".")[0]


def _places(module: str) -> list[Path]:
    """Its file or folders, found without importing it."""
    spec = find_spec(module)
    if spec and spec.submodule_search_locations is not None:
        return [Path(place).resolve() for place in spec.submodule_search_locations]
    return [Path(str(spec.origin)).resolve()] if spec and spec.has_location else []


@cache
def _is_library(folder: Path) -> bool:
    return any(folder.glob("*.dist-info")) or folder.name in ("site-packages", "dist-packages")


def _refuse_shadowed(name: str, found: list[Path], file: Path) -> None:
    for beside in (file.parent / f"{name}.py", file.parent / name / "__init__.py"):
        if beside != file and beside.is_file() and not {beside, beside.parent} & set(found):
            raise UserError(
                f"{file.name} imports {name}, and would get another module of that name than the "
                f"{beside} beside it. Rename that."
            )


def _imported(source: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except (SyntaxError, ValueError):  # it is compiled, or cannot be imported either
        return set()
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    named = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    tops = {_top(module) for module in plain + named if module}
    return tops - sys.stdlib_module_names - {_top(__name__), "__main__"}
