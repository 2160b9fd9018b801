"""The options of `padbench convert`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import polarity_option, reading_options
from pad_bench.cli.printing import print_report
from pad_bench.cli.score_options import key_options, no_response_option


@click.command()
@click.argument("scores")
@click.argument("out", metavar="OUT.csv")
@click.option("--to", required=True, metavar="bob|padbench")
@polarity_option
@reading_options
@no_response_option
@key_options
def convert(**arguments: Any) -> None:
    """Write a score file as bob's or padbench's CSV."""
    print_report(pad_bench.convert, arguments)
