"""Finds the installed plugins, and loads the code that they register."""

from pad_bench.registry.plugins import Registry

__all__ = ["Registry"]
