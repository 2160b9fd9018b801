"""The options of `padbench status`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import format_option
from pad_bench.cli.printing import print_report


@click.command(short_help="Show which jobs are finished, running or failed.")
@click.argument("results", default="results")
@click.option(
    "--clear", is_flag=True, help="Forget failed and stopped jobs, with their logs and checkpoints."
)
@format_option
def status(format: str, **arguments: Any) -> None:
    """Show the finished, running and failed jobs of a results folder, with their logs."""
    print_report(pad_bench.status, arguments, format)
