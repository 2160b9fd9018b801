"""Refers to a plugin's class or function, so that it can be imported later or by a worker."""

import sys
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from pad_bench.registry.plugin_files import MODULE_PREFIX, load_plugin_file


@dataclass(frozen=True)
class CodeRef:
    """The location of a class or a function."""

    module: str | None
    """The module that defines it, or None if the plugin file itself does."""
    name: str
    plugin_file: Path | None = None
    """The single-file plugin that registered it. The module may be in that file's folder."""

    @classmethod
    def parse(cls, code: str, plugin_file: Path | None = None) -> Self:
        """Parse the `"module:Name"` of a spec."""
        module, _, name = code.rpartition(":")
        if plugin_file and (module.startswith(MODULE_PREFIX) or module == plugin_file.stem):
            return cls(None, name, plugin_file)
        return cls(module, name, plugin_file)

    def __str__(self) -> str:
        return f"{self.module or self.plugin_file}:{self.name}"

    @property
    def package(self) -> str:
        """The top-level package that the code belongs to, or else the plugin file's path."""
        return top_package(self.module) if self.module else str(self.plugin_file)

    def load(self) -> Any:
        """Import the class or function."""
        module = load_plugin_file(self.plugin_file) if self.plugin_file else None
        if self.module:
            module = import_module(self.module)
        return attrgetter(self.name)(module)


def top_package(module: str) -> str:
    return module.partition(".")[0]


def find_module(module: str) -> ModuleSpec | None:
    """Locate a module without importing it. `find_spec` alone would import its parent packages."""
    top, *parts = module.split(".")
    if top in sys.modules:
        spec: ModuleSpec | None = getattr(sys.modules[top], "__spec__", None)
    else:
        spec = find_spec(top) if top else None
    for part in parts:
        if spec is None or not spec.submodule_search_locations:
            return None
        spec = PathFinder.find_spec(part, list(spec.submodule_search_locations))
    return spec
