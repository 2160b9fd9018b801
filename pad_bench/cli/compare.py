"""The options of `padbench compare`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import POLARITY, estimate_options, reading_options, single_option
from pad_bench.cli.printing import print_report
from pad_bench.cli.score_options import dev_key_option, key_options, no_response_option


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "--dev", multiple=True, metavar="SCORES", help="Give it twice: A's dev scores, then B's."
)
@click.option(
    "--threshold",
    multiple=True,
    metavar="RULE|NUMBER",
    help="As for evaluate. Give it once for both systems, or twice.",
)
@click.option(
    "--higher-means", multiple=True, type=POLARITY, help="Give it once for both systems, or twice."
)
@reading_options
@no_response_option
@key_options
@dev_key_option
@single_option(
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
@single_option("--flips", metavar="FILE.csv", help="List every sample whose decision flipped.")
@estimate_options
def compare(format: str, **arguments: Any) -> None:
    """Compare two runs or score files on the same samples.

    A and B are each a score file, or a run's --name, detector or folder.
    """
    print_report(pad_bench.compare, arguments, format)
