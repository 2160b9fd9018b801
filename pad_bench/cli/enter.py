"""The options of `padbench enter`, which puts another system on a leaderboard."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import (
    column_options,
    data_option,
    format_option,
    out_option,
    plugin_option,
    polarity_option,
    single_option,
)
from pad_bench.cli.printing import print_report
from pad_bench.cli.score_options import no_response_option


@click.command(short_help="Put another system's scores on a leaderboard.")
@click.argument("name")
@click.argument("scores")
@single_option("--protocol", required=True, metavar="NAME|FILE")
@data_option
@polarity_option
@column_options
@no_response_option
@out_option
@plugin_option
@format_option
def enter(format: str, **arguments: Any) -> None:
    """Store another system's SCORES of a protocol's dev and test samples as the run NAME."""
    print_report(pad_bench.enter, arguments, format)
