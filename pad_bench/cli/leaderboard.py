"""`padbench leaderboard`"""

from typing import Any

import click

from pad_bench.cli.options import format_option, plugin_option


@click.command()
@click.argument("results", nargs=-1)
@plugin_option
@format_option
def leaderboard(format: str, **request: Any) -> None:
    """Rank the runs in results folders, from their raw scores.  [default: results]"""
    from pad_bench.commands.leaderboard import report

    click.echo(report(**request).render(format))
