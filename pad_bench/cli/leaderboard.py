"""`padbench leaderboard`"""

import difflib
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from pad_bench.api import UserError
from pad_bench.cli.options import format_option, plugin_option, single

FORMATS = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json"}


@click.command()
@click.argument("results", nargs=-1)
@single("--html", metavar="DIR", help="Also write a static site.")
@single("--check", metavar="FILE", help="Exit with 1 if this table is not what would be printed.")
@plugin_option
@format_option
@click.pass_context
def leaderboard(context: click.Context, /, format: str, check: str | None, **request: Any) -> None:
    """Rank the runs in RESULTS folders, from their raw scores.  [default: results]"""
    from pad_bench.commands.leaderboard import report

    if check is None:
        click.echo(report(**request).render(format))
        return
    file = Path(check).expanduser()
    if not file.is_file():
        raise UserError(f"{file} does not exist. Save the output of `padbench leaderboard` there.")
    if context.get_parameter_source("format") == ParameterSource.DEFAULT:
        format = FORMATS.get(file.suffix.lower(), format)
    # Editors and git may change line ends and strip spaces, and that makes no table stale.
    texts = file.read_text("utf-8-sig", "replace"), report(**request).render(format)
    old, new = ([line.rstrip() for line in text.strip().splitlines()] for text in texts)
    if old != new:
        click.echo("\n".join(difflib.unified_diff(old, new, check, "results", lineterm="", n=0)))
        click.echo(f"{file} is stale. Write it again with --format {format}.", err=True)
        context.exit(1)
    click.echo(f"{file} is up to date.", err=True)
