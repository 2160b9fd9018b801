"""The options of `padbench plugin`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import (
    device_option,
    format_option,
    manifest_options,
    plugin_option,
    set_option,
)
from pad_bench.cli.printing import print_report


@click.group()
def plugin() -> None:
    """Start a plugin, or check one."""


@plugin.command()
@click.argument("name")
@click.option(
    "--kind",
    default="detector",
    metavar="KIND",
    show_default=True,
    help="detector, pair-detector, recogniser, dataset, protocol or metric.",
)
@click.option("--out", metavar="DIR", help="A new or empty folder.  [default: ./NAME]")
def new(**arguments: Any) -> None:
    """Write an installable package with a working plugin and its test."""
    print_report(pad_bench.new_plugin, arguments)


@plugin.command()
@click.argument("name", metavar="NAME|FILE.py")
@plugin_option
@set_option
@click.option(
    "--data",
    multiple=True,
    metavar="[NAME=]PATH",
    help="Use a few of this data's training and dev samples.  [default: drawn faces]",
)
@manifest_options
@device_option
@format_option
def check(format: str, **arguments: Any) -> None:
    """Find the faults that would spoil a long run. Exits with 1 if a check fails."""
    print_report(pad_bench.check_plugin, arguments | {"gate": True}, format)
