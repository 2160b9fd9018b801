"""`padbench status`"""

import click

from pad_bench.cli.options import format_option


@click.command()
@click.argument("results", default="results")
@click.option(
    "--clear", is_flag=True, help="Forget failed and stopped jobs, with their logs and checkpoints."
)
@format_option
def status(results: str, clear: bool, format: str) -> None:
    """Show the finished, running and failed jobs of a results folder, with their logs."""
    from pad_bench.commands.status import report

    click.echo(report(results, clear=clear).render(format))
