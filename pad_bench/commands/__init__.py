"""The commands. Each module's `report` serves the command line, and its rows serve Python."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import pandas as pd

from pad_bench.report.formats import Report

Arguments = ParamSpec("Arguments")


def rows_of(report: Callable[Arguments, Report]) -> Callable[Arguments, pd.DataFrame]:
    @wraps(report, assigned=("__module__", "__doc__"))
    def command(*args: Arguments.args, **kwargs: Arguments.kwargs) -> pd.DataFrame:
        return report(*args, **kwargs).rows

    return command
