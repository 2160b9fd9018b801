"""`padbench data`"""

from typing import Any

import click

from pad_bench.cli.options import format_option


@click.group()
def data() -> None:
    """Make datasets."""


@data.command()
@click.option("--faces", required=True, metavar="DIR", help="A folder of frontal portraits.")
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder for the dataset.")
@click.option(
    "--kind",
    default="attacks",
    metavar="attacks|morphs",
    show_default=True,
    help="Morphs need a landmark file beside each portrait.",
)
@click.option(
    "--subjects",
    default="auto",
    metavar="auto|name|folder|file",
    show_default=True,
    help="What tells one person's portraits from another's.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@format_option
def simulate(format: str, **request: Any) -> None:
    """Turn portraits into bona fide samples and 14 simulated attacks, or 3 kinds of morph."""
    from pad_bench.commands.simulate import report

    click.echo(report(**request).render(format))
