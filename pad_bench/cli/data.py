"""The options of `padbench data`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import (
    data_label_option,
    format_option,
    images_option,
    manifest_options,
    out_option,
    plugin_option,
    set_option,
    single_option,
)
from pad_bench.cli.printing import print_report


@click.group()
def data() -> None:
    """List, register, check, audit, prepare and simulate datasets."""


@data.command(short_help="Write the manifest of class folders, for editing.")
@click.argument("folder")
@single_option("--out", metavar="FILE.csv", help="[default: manifest.csv in FOLDER]")
@click.option(
    "--subjects",
    default="auto",
    metavar="auto|folder|name|file|none",
    show_default=True,
    help="What tells one person's files from another's.",
)
@images_option
@data_label_option
@plugin_option
@format_option
def manifest(format: str, **arguments: Any) -> None:
    """Write the manifest that a FOLDER with live/ and spoof/ stands for, and show what is in it.

    A file in no class folder gets a row with an empty label. Your edits are never overwritten.
    """
    print_report(pad_bench.write_manifest, arguments, format)


@data.command()
@click.argument("name")
@click.argument("path")
@manifest_options
@plugin_option
def add(**arguments: Any) -> None:
    """Remember where a dataset or a manifest is stored, and how to read it."""
    print_report(pad_bench.add_data, arguments)


@data.command()
@click.argument("name")
def remove(**arguments: Any) -> None:
    """Forget where a dataset is stored. Its files stay."""
    print_report(pad_bench.remove_data, arguments)


@data.command()
@click.argument("data", metavar="NAME-OR-PATH")
@manifest_options
@plugin_option
@format_option
def check(format: str, **arguments: Any) -> None:
    """Compare a copy with its release, and look for leaks. Exits with 1 on a fault."""
    print_report(pad_bench.check_data, arguments | {"gate": True}, format)


@data.command()
@click.argument("data", nargs=-1, required=True, metavar="NAME-OR-PATH...")
@manifest_options
@single_option(
    "--detector", metavar="NAME", help="Make this detector's crops.  [default: 224 pixels]"
)
@single_option("--suite", metavar="NAME|FILE", help="Download the weights that its runs need.")
@click.option("--preset", metavar="quick|paper", help="[default: paper]")
@set_option
@click.option(
    "--protocol",
    default="holdout",
    metavar="NAME|FILE",
    help="The protocol that sets the number of frames.",
)
@single_option("--sheet", metavar="FILE.png", help="The contact sheet.  [default: in the cache]")
@click.option("--dry-run", is_flag=True, help="Only estimate the disk space.")
@plugin_option
@format_option
def prepare(format: str, **arguments: Any) -> None:
    """Find and crop the faces ahead of a run. If it is stopped, run it again to resume."""
    print_report(pad_bench.prepare_data, arguments, format)


@data.command()
@click.argument("data", nargs=-1, required=True, metavar="NAME-OR-PATH...")
@manifest_options
@click.option(
    "--alters",
    multiple=True,
    metavar="SPECIES=CUE",
    help="The attack itself changes this cue, as in opencv=background. Repeatable.",
)
@single_option(
    "--protocol",
    metavar="NAME|FILE",
    help="Store the floor of this protocol.  [default: every protocol run on this data]",
)
@click.option("--equalise", is_flag=True, help="Use the equalised form of --protocol.")
@click.option("--gate", is_flag=True, help="Exit with 1 if there is a shortcut.")
@out_option
@plugin_option
@format_option
def audit(format: str, **arguments: Any) -> None:
    """Look for cues that give the classes away and are not the attack."""
    print_report(pad_bench.audit_data, arguments, format)


@data.command()
@click.option(
    "--clear", is_flag=True, help="Delete the cache. Results, models and checkpoints stay."
)
@format_option
def cache(format: str, **arguments: Any) -> None:
    """Show the size of the cached crops and features."""
    print_report(pad_bench.data_cache, arguments, format)


@data.command(short_help="Simulate attacks or morphs from portraits.")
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
@click.option("--seed", default=0, show_default=True)
@format_option
def simulate(format: str, **arguments: Any) -> None:
    """Turn portraits into bona fide samples and 14 simulated attacks, or 3 kinds of morph."""
    print_report(pad_bench.simulate, arguments, format)
