"""The options of `padbench compare`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import POLARITY, figure_options, reading_options, single
from pad_bench.cli.printing import print_report


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--dev", multiple=True, metavar="SCORES", help="Twice: A's dev scores, then B's.")
@click.option(
    "--threshold",
    multiple=True,
    metavar="RULE|NUMBER",
    help="As for evaluate. Once for both, or twice.",
)
@click.option("--higher-means", multiple=True, type=POLARITY, help="Once for both, or twice.")
@reading_options
@single(
    "--metric",
    metavar="NAME",
    help="The headline's metric.  [default: the protocol's; else acer, or eer without a threshold]",
)
@click.option("--gate", is_flag=True, help="Exit with 1 if B's headline is worse.")
@click.option(
    "--margin",
    default="0",
    metavar="PERCENT",
    help="B is worse only if the whole interval is past this many points, as in 0.5%.",
)
@single("--flips", metavar="FILE.csv", help="List every sample whose decision flipped.")
@figure_options
def compare(format: str, **arguments: Any) -> None:
    """Compare two runs or score files on the same samples."""
    print_report(pad_bench.compare, arguments, format)
