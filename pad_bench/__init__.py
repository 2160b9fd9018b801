"""Train and score face attack detectors. Each command is a function that returns a DataFrame.

`load` returns an exported model, which scores images in your own program.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pad_bench.commands.add_data import add_data
    from pad_bench.commands.audit_data import audit_data
    from pad_bench.commands.check_data import check_data
    from pad_bench.commands.check_plugin import check_plugin
    from pad_bench.commands.compare import compare
    from pad_bench.commands.control import control
    from pad_bench.commands.convert import convert
    from pad_bench.commands.data_cache import data_cache
    from pad_bench.commands.enter import enter
    from pad_bench.commands.evaluate import evaluate
    from pad_bench.commands.explain import explain
    from pad_bench.commands.export import export
    from pad_bench.commands.fuse import fuse
    from pad_bench.commands.leaderboard import leaderboard
    from pad_bench.commands.list_plugins import list_plugins
    from pad_bench.commands.list_samples import list_samples
    from pad_bench.commands.load import load
    from pad_bench.commands.new_plugin import new_plugin
    from pad_bench.commands.prepare_data import prepare_data
    from pad_bench.commands.remove_data import remove_data
    from pad_bench.commands.robustness import robustness
    from pad_bench.commands.run import run
    from pad_bench.commands.score import score
    from pad_bench.commands.simulate import simulate
    from pad_bench.commands.status import status
    from pad_bench.commands.vulnerability import vulnerability
    from pad_bench.commands.write_manifest import write_manifest

__all__ = [
    "add_data",
    "audit_data",
    "check_data",
    "check_plugin",
    "compare",
    "control",
    "convert",
    "data_cache",
    "enter",
    "evaluate",
    "explain",
    "export",
    "fuse",
    "leaderboard",
    "list_plugins",
    "list_samples",
    "load",
    "new_plugin",
    "prepare_data",
    "remove_data",
    "robustness",
    "run",
    "score",
    "simulate",
    "status",
    "vulnerability",
    "write_manifest",
]


# Once imported, ONNX Runtime would store a device id in the home folder, and report to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_PUBLIC_PACKAGES = (
    "api",
    "datasets",
    "metrics",
    "recognition",
    "simulation",
    "testing",
    "training",
)


def __getattr__(name: str) -> Any:
    """Import a command on first use, so that `pad_bench.api` loads without numpy and pandas."""
    if name in __all__:
        return getattr(import_module(f"pad_bench.commands.{name}"), name)
    if name in _PUBLIC_PACKAGES:
        return import_module(f"pad_bench.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    """List the commands, imported or not, and none of the names that this module uses itself."""
    return sorted([*__all__, *_PUBLIC_PACKAGES, *(name for name in globals() if name[:2] == "__")])
