"""The options of `padbench samples`, which lists the samples for another system to score."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import data_option, manifest_options, plugin_option, single_option
from pad_bench.cli.printing import print_report


@click.command()
@single_option("--protocol", required=True, metavar="NAME|FILE")
@data_option
@manifest_options
@plugin_option
@click.option(
    "--format", type=click.Choice(["csv", "json", "table"]), default="csv", show_default=True
)
def samples(format: str, **arguments: Any) -> None:
    """List a protocol's samples, for another system to score."""
    print_report(pad_bench.list_samples, arguments, format)
