"""`padbench convert`"""

from typing import Any

import click

from pad_bench.cli.options import polarity_option, reading_options


@click.command()
@click.argument("scores")
@click.argument("out", metavar="OUT.csv")
@click.option("--to", required=True, metavar="bob|padbench")
@polarity_option
@reading_options
def convert(**request: Any) -> None:
    """Write a score file as bob's or padbench's CSV."""
    from pad_bench.commands.convert import report

    click.echo(report(**request).render("table"))
