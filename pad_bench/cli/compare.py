"""`padbench compare`"""

from typing import Any

import click

from pad_bench.api import UserError
from pad_bench.cli.options import POLARITY, figure_options, reading_options, single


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
def compare(format: str, gate: bool, **request: Any) -> None:
    """Compare two runs or score files on the same samples."""
    from pad_bench.commands.compare import report

    if gate and not request["resamples"]:
        raise UserError("--gate decides by the interval, so it cannot go with --resamples 0.")
    comparison = report(**request)
    click.echo(comparison.render(format))
    if gate:
        verdict = comparison.headline and comparison.headline["verdict"]
        if not verdict:
            raise UserError("The headline has no verdict, so --gate cannot decide.")
        if verdict == "worse":
            click.echo("Gate failed: B is worse than A.", err=True)
            raise SystemExit(1)
