"""The `@command` decorator, which makes a function that returns a `Report` a Python command."""

import inspect
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import wraps
from typing import ParamSpec, Protocol, cast

import pandas as pd

from pad_bench.api import UserError
from pad_bench.commands.argument_types import check_argument
from pad_bench.registry.plugin_errors import describe_error
from pad_bench.report.formats import Report

Arguments = ParamSpec("Arguments")


class Command(Protocol[Arguments]):
    """Calling a command returns its rows. The CLI calls `report`, which has the page as well."""

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> pd.DataFrame: ...

    def report(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Report: ...


def command(function: Callable[Arguments, Report]) -> Command[Arguments]:
    """Wrap a command's function.

    The wrapper checks each argument against its annotation. It sends whatever a plugin prints to
    stderr, and it does not let a plugin's `sys.exit` pass for success.
    """
    signature = inspect.signature(function)

    def report(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Report:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            bound.arguments[name] = check_argument(function.__name__, parameter, value)
        try:
            with redirect_stdout(sys.stderr):
                return function(*bound.args, **bound.kwargs)
        except SystemExit as error:
            raise UserError(
                f"A plugin tried to end the command. {describe_error(error)}. It should raise an "
                "exception instead."
            ) from error

    @wraps(function)
    def rows(*args: Arguments.args, **kwargs: Arguments.kwargs) -> pd.DataFrame:
        return report(*args, **kwargs).rows

    # `help` and editors must show what the caller gets, which is the rows and not the report.
    rows.__annotations__ = {**function.__annotations__, "return": pd.DataFrame}
    vars(rows).update(
        report=report, __signature__=signature.replace(return_annotation=pd.DataFrame)
    )
    return cast(Command[Arguments], rows)
