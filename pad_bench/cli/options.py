"""Options that commands share."""

import click

format_option = click.option(
    "--format",
    type=click.Choice(["table", "markdown", "latex", "csv", "json"], case_sensitive=False),
    default="table",
    show_default=True,
    help="csv and json are tidy rows, with rates as fractions.",
)
