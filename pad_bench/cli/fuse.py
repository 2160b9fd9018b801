"""The options of `padbench fuse`, which combines the scores of several runs."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import format_option, plugin_option, single_option
from pad_bench.cli.printing import print_report


@click.command(short_help="Combine the scores of several runs into a new run.")
@click.argument("runs", nargs=-1, required=True, metavar="RUN RUN...")
@single_option("--name", required=True, metavar="LABEL", help="The name of the fused run.")
@single_option(
    "--out", metavar="DIR", help="Where scores are stored.  [default: the parts' results folder]"
)
@plugin_option
@format_option
def fuse(format: str, **arguments: Any) -> None:
    """Combine the stored scores of two or more runs, calibrated on the dev set only.

    The runs must share their protocol and their data. Neither the data nor a model is needed.
    """
    print_report(pad_bench.fuse, arguments, format)
