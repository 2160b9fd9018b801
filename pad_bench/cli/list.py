"""The options of `padbench list`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import format_option, plugin_option
from pad_bench.cli.printing import print_report


@click.command("list")
@click.argument(
    "kind", required=False, metavar="[detectors|recognisers|protocols|datasets|metrics|suites]"
)
@click.argument("name", required=False)
@plugin_option
@format_option
def list_command(format: str, **arguments: Any) -> None:
    """List what the installed plugins offer. With a detector's NAME, list its options."""
    print_report(pad_bench.list_plugins, arguments, format)
