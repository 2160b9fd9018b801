"""Train and score face attack detectors. Each command is a function that returns a DataFrame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pad_bench.commands.add_data import add_data
    from pad_bench.commands.check_data import check_data
    from pad_bench.commands.check_plugin import check_plugin
    from pad_bench.commands.compare import compare
    from pad_bench.commands.convert import convert
    from pad_bench.commands.data_cache import data_cache
    from pad_bench.commands.evaluate import evaluate
    from pad_bench.commands.leaderboard import leaderboard
    from pad_bench.commands.list_plugins import list_plugins
    from pad_bench.commands.new_plugin import new_plugin
    from pad_bench.commands.prepare_data import prepare_data
    from pad_bench.commands.remove_data import remove_data
    from pad_bench.commands.run import run
    from pad_bench.commands.simulate import simulate

__all__ = [
    "add_data",
    "check_data",
    "check_plugin",
    "compare",
    "convert",
    "data_cache",
    "evaluate",
    "leaderboard",
    "list_plugins",
    "new_plugin",
    "prepare_data",
    "remove_data",
    "run",
    "simulate",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `pad_bench.api` loads without numpy and pandas.
    if name in __all__:
        return getattr(import_module(f"pad_bench.commands.{name}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
