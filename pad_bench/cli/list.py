"""`padbench list`"""

import textwrap

import click

from pad_bench.cli.options import format_option


@click.command("list")
@click.argument("kind", required=False, metavar="[detectors|protocols|datasets|metrics]")
@format_option
def list_command(kind: str | None, format: str) -> None:
    """List what the installed plugins offer."""
    from pad_bench.commands import list_plugins
    from pad_bench.report.formats import Page, Table, render

    rows = list_plugins(kind)
    page: Page = []
    for name, group in rows.groupby("kind", sort=False):
        width = max(20, 76 - int(group["name"].str.len().max()))
        summaries = [textwrap.fill(summary, width) for summary in group["summary"]]
        lines = [list(line) for line in zip(group["name"], summaries, strict=True)]
        page.append(Table([str(name), "summary"], [lines], text_columns=2))
    click.echo(render(format, rows, page))
