"""The commands. Each module's `report` serves the command line, and its rows serve Python."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import wraps
from typing import ParamSpec

import pandas as pd

from pad_bench.api import UserError
from pad_bench.registry.loading import describe_error
from pad_bench.report.formats import Report

Arguments = ParamSpec("Arguments")


def runs_plugins(report: Callable[Arguments, Report]) -> Callable[Arguments, Report]:
    """What a plugin prints goes to stderr, and its `sys.exit` cannot pass for success."""

    @wraps(report)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Report:
        try:
            with redirect_stdout(sys.stderr):
                return report(*args, **kwargs)
        except SystemExit as error:
            raise UserError(
                f"A plugin tried to end the command. {describe_error(error)}. It should raise an "
                "exception instead."
            ) from error

    return guarded


def rows_of(report: Callable[Arguments, Report]) -> Callable[Arguments, pd.DataFrame]:
    @wraps(report, assigned=("__module__", "__doc__"))
    def command(*args: Arguments.args, **kwargs: Arguments.kwargs) -> pd.DataFrame:
        return report(*args, **kwargs).rows

    return command
