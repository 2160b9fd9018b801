"""Digests the code that a detector uses, by following its imports without running them."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points
from importlib.util import resolve_name
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.keys.syntax import code_digest, parse_code
from pad_bench.registry.code import CodeRef, find_module, top_package
from pad_bench.registry.plugin_files import load_plugin_file
from pad_bench.storage import digest

COVERED_PADBENCH_PACKAGES = ("training", "metrics", "recognition")
"""The packages of padbench itself that compute a part of a detector's scores."""
DYNAMIC_IMPORTS = frozenset(
    {"import_module", "__import__", "resolve_name", "spec_from_file_location"}
    | {"exec", "run_module", "run_path"}
)
"""The functions that can load code whose name is not known until the program runs."""
PLUGIN_FILE = ""
"""Stands for the module name of a single-file plugin, so that moving the file changes no key."""


def detector_digest(code: CodeRef) -> str:
    """Return a digest of the code behind a detector, without its comments and docstrings.

    It covers the detector's module and every module that this imports, directly or not. Installed
    libraries are left out, unless they are padbench plugins.
    """
    return digest([code.name, code.module, _ImportWalker(code).digests])


def covered_files(code: CodeRef) -> set[Path]:
    """Return the source files that `detector_digest` covers."""
    return _ImportWalker(code).files


def own_folders(code: CodeRef) -> list[Path]:
    """Return the folders that hold the detector's own code: its package's, or its file's."""
    locations = [code.plugin_file] if code.plugin_file else _locations(code.package)
    folders = [location if location.is_dir() else location.parent for location in locations]
    return [folder for folder in folders if not _holds_libraries(folder)]


class _ImportWalker:
    """Visits a detector's module and all that it imports."""

    def __init__(self, code: CodeRef) -> None:
        self.digests: dict[str, str] = {}
        """The digest of each covered module's code, by the module's name."""
        self.files: set[Path] = set()
        self._plugin_file = code.plugin_file
        self._plugin_packages = {code.package}
        self._plugin_packages |= {top_package(e.module) for e in entry_points(group="padbench")}
        self._seen: set[str] = set()
        self._waiting = [code.module] if code.module else []

        if code.plugin_file:
            load_plugin_file(code.plugin_file)  # puts its folder on the search path
            self._read(PLUGIN_FILE, code.plugin_file)
        while self._waiting:
            self._visit(self._waiting.pop())

    def _visit(self, module: str) -> None:
        if module in self._seen:
            return
        self._seen.add(module)
        spec = find_module(module) if self._is_covered(module) else None
        if spec is None:
            return
        if "." in module:  # importing a module also runs the `__init__.py` of its package
            self._waiting.append(module.rpartition(".")[0])
        if spec.has_location:
            self._read(module, Path(str(spec.origin)).resolve())

    def _read(self, module: str, file: Path) -> None:
        """Digest one module's file, and queue the modules that it may import."""
        code = parse_code(file)
        self.files.add(file)
        self.digests[module] = code_digest(file, code)
        if code is None:
            return
        package = module if file.stem == "__init__" else module.rpartition(".")[0]
        nodes = list(ast.walk(code))
        for imported in _imported_modules(nodes, package):
            if self._plugin_file and file.parent == self._plugin_file.parent:
                _refuse_shadowed_module(top_package(imported), self._plugin_file)
            self._waiting.append(imported)
        if package:
            self._waiting += _modules_named_in_strings(nodes, top_package(package))
        if _imports_dynamically(nodes):
            self._waiting += _modules_near(package, file)

    def _is_covered(self, module: str) -> bool:
        top, *below = module.split(".")
        if top == "pad_bench":
            return bool(below) and below[0] in COVERED_PADBENCH_PACKAGES
        if top in self._plugin_packages:
            return True
        if top in sys.stdlib_module_names or top == "__main__":
            return False
        return not all(_holds_libraries(location.parent) for location in _locations(top))


def _imported_modules(nodes: list[ast.AST], package: str) -> Iterator[str]:
    """Yield each name that an import statement mentions, including those inside functions.

    In `from a import b`, the name `b` may be a module, so both `a` and `a.b` are yielded.
    """
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                module = resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # a relative import outside a package, which cannot work either
                continue
            yield module
            for alias in node.names:
                if alias.name == "*":
                    yield from _modules_in_package(module)
                else:
                    yield f"{module}.{alias.name}"


def _modules_named_in_strings(nodes: list[ast.AST], package: str) -> Iterator[str]:
    """Yield the modules in strings such as `"package.heads.Linear"`, which a library may import."""
    for node in nodes:
        if isinstance(node, ast.Constant) and str(node.value).startswith(f"{package}."):
            parts = str(node.value).partition(":")[0].split(".")
            yield from (".".join(parts[:end]) for end in range(2, len(parts) + 1))


def _imports_dynamically(nodes: list[ast.AST]) -> bool:
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, ast.alias):
            names.add(node.name)
    return not DYNAMIC_IMPORTS.isdisjoint(names)


def _modules_near(package: str, file: Path) -> list[str]:
    """Return the modules that a dynamic import in `file` is likely to load.

    Those are all modules of its top-level package. For a file outside any package, they are the
    modules and packages in the same folder.
    """
    if package:
        return _modules_in_package(top_package(package))
    if _holds_libraries(file.parent):
        return []
    modules = [other.stem for other in file.parent.glob("*.py") if other != file]
    for initialiser in file.parent.glob("*/__init__.py"):
        modules += _modules_in_package(initialiser.parent.name)
    return modules


def _modules_in_package(package: str) -> list[str]:
    modules = []
    for folder in filter(Path.is_dir, _locations(package)):
        for file in folder.rglob("*.py"):
            parts = [package, *file.relative_to(folder).with_suffix("").parts]
            modules.append(".".join(parts).removesuffix(".__init__"))
    return modules


def _locations(module: str) -> list[Path]:
    """Return a module's file or a package's folders. The list is empty if there is neither."""
    spec = find_module(module)
    if spec and spec.submodule_search_locations is not None:
        return [Path(folder).resolve() for folder in spec.submodule_search_locations]
    return [Path(str(spec.origin)).resolve()] if spec and spec.has_location else []


@cache
def _holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def _refuse_shadowed_module(name: str, plugin_file: Path) -> None:
    """Refuse an import that means the plugin file's neighbour, but would get another module."""
    if name in sys.stdlib_module_names or name == "pad_bench":
        return
    for neighbour in (plugin_file.parent / f"{name}.py", plugin_file.parent / name / "__init__.py"):
        if neighbour == plugin_file or not neighbour.is_file():
            continue
        if {neighbour, neighbour.parent}.isdisjoint(_locations(name)):
            raise UserError(
                f"{plugin_file.name} imports {name}, and would get another module of that name "
                f"than the {neighbour} beside it. Rename that."
            )
