"""Runs a command for the command line, and prints its report."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from pad_bench.api import CommandFailed

if TYPE_CHECKING:
    from pad_bench.commands.decorator import Command


def print_report(
    command: "Command[...]", arguments: Mapping[str, Any], format: str = "table"
) -> None:
    """Call a command with click's arguments, whose names are those of the command's parameters.

    A command that fails a gate or a job may still have a report, which is printed as well.
    """
    from pad_bench.report.gates import GateUndecided  # imports pandas, which `--help` does not need

    try:
        report = command.report(**arguments)
    except (CommandFailed, GateUndecided) as failure:
        if failure.report:
            click.echo(failure.report.render(format))
        raise
    click.echo(report.render(format))
