"""`padbench samples` and `padbench enter`, by which another system gets a row on a board."""

from typing import Any

import click

from pad_bench.cli.options import (
    column_options,
    data_option,
    format_option,
    out_option,
    plugin_option,
    polarity_option,
    single,
)

protocol_option = single("--protocol", required=True, metavar="NAME|FILE")


@click.command()
@protocol_option
@data_option
@plugin_option
@click.option(
    "--format", type=click.Choice(["csv", "json", "table"]), default="csv", show_default=True
)
def samples(format: str, **request: Any) -> None:
    """List a protocol's samples, for another system to score."""
    from pad_bench.commands.list_samples import report

    click.echo(report(**request).render(format))


@click.command()
@click.argument("name")
@click.argument("scores")
@protocol_option
@data_option
@polarity_option
@column_options
@out_option
@plugin_option
@format_option
def enter(format: str, **request: Any) -> None:
    """Store another system's SCORES of a protocol's dev and test samples as the run NAME."""
    from pad_bench.commands.enter import report

    click.echo(report(**request).render(format))
