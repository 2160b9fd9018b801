"""Train and score face attack detectors. Each command is a function that returns a DataFrame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pad_bench.commands import list_plugins, run, simulate

__all__ = ["list_plugins", "run", "simulate"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `pad_bench.api` loads without numpy and pandas.
    if name in __all__:
        return getattr(import_module("pad_bench.commands"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
