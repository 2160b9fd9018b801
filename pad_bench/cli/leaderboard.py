"""The options of `padbench leaderboard`."""

from typing import Any

import click
from click.core import ParameterSource

import pad_bench
from pad_bench.api import GateFailed
from pad_bench.cli.options import format_option, plugin_option, single_option
from pad_bench.cli.printing import print_report


@click.command()
@click.argument("results", nargs=-1)
@click.option(
    "--metrics",
    multiple=True,
    metavar="NAME,...",
    help="The columns, as in acer,eer,auc,bpcer@apcer=5. Ranks stay those of the headline.",
)
@click.option(
    "--by",
    multiple=True,
    metavar="attack|fold",
    help="A column for each attack, or each fold or domain. Both give a table for each fold.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="RUN",
    help="Show only this row: a detector, --name, label or folder. Repeatable.",
)
@single_option("--det", metavar="FILE", help="Draw the rows' DET curves, as .pdf, .svg or .png.")
@single_option("--html", metavar="DIR", help="Also write a static site.")
@single_option(
    "--check",
    metavar="FILE",
    help="Exit with 1 if this saved table is stale. --format then gives the file's format.",
)
@plugin_option
@format_option
@click.pass_context
def leaderboard(context: click.Context, /, format: str, **arguments: Any) -> None:
    """Rank the runs in RESULTS folders, from their raw scores.  [default: results]"""
    if arguments["check"] is None:
        print_report(pad_bench.leaderboard, arguments, format)
        return
    # A check prints only the difference, and `--format` is then the format of the checked file.
    format_is_given = context.get_parameter_source("format") != ParameterSource.DEFAULT
    try:
        pad_bench.leaderboard(**arguments, check_format=format if format_is_given else None)
    except GateFailed as failure:
        if failure.report:
            click.echo(failure.report.render("table"))
        raise
