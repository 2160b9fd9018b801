"""`padbench list`"""

import click

from pad_bench.cli.options import format_option, plugin_option


@click.command("list")
@click.argument("kind", required=False, metavar="[detectors|protocols|datasets|metrics|suites]")
@plugin_option
@format_option
def list_command(kind: str | None, plugins: tuple[str, ...], format: str) -> None:
    """List what the installed plugins offer."""
    from pad_bench.commands.list_plugins import report

    click.echo(report(kind, plugins=plugins).render(format))
