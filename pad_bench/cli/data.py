"""`padbench data`"""

from typing import Any

import click

from pad_bench.cli.options import format_option, out_option, plugin_option, set_option, single


@click.group()
def data() -> None:
    """Register, check, audit, prepare and simulate datasets."""


@data.command()
@click.argument("name")
@click.argument("path")
@plugin_option
def add(**request: Any) -> None:
    """Remember where a dataset or a manifest lies."""
    from pad_bench.commands.add_data import report

    click.echo(report(**request).render("table"))


@data.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget where a dataset lies. Its files stay."""
    from pad_bench.commands.remove_data import report

    click.echo(report(name).render("table"))


@data.command()
@click.argument("data", metavar="NAME-OR-PATH")
@plugin_option
@format_option
def check(format: str, **request: Any) -> None:
    """Compare a copy with its release, and look for leaks. Exits with 1 on a fault."""
    from pad_bench.commands.check_data import report

    checked = report(**request)
    click.echo(checked.render(format))
    if (checked.rows["status"] == "fault").any():
        raise SystemExit(1)


@data.command()
@click.argument("data", nargs=-1, required=True, metavar="NAME-OR-PATH...")
@single("--detector", metavar="NAME", help="Make this detector's crops.  [default: 224 pixels]")
@click.option("--preset", metavar="quick|paper", help="[default: paper]")
@set_option
@click.option(
    "--protocol", default="holdout", metavar="NAME|FILE", help="It says how many frames to take."
)
@single("--sheet", metavar="FILE.png", help="The contact sheet.  [default: in the cache]")
@click.option("--dry-run", is_flag=True, help="Only estimate the disk space.")
@plugin_option
@format_option
def prepare(format: str, **request: Any) -> None:
    """Find and crop the faces ahead of a run. It goes on where it was stopped."""
    from pad_bench.commands.prepare_data import report

    click.echo(report(**request).render(format))


@data.command()
@click.argument("data", nargs=-1, required=True, metavar="NAME-OR-PATH...")
@click.option(
    "--alters",
    multiple=True,
    metavar="SPECIES=CUE",
    help="The attack itself changes this cue, as in opencv=background. Repeatable.",
)
@single(
    "--protocol", metavar="NAME|FILE", help="Store its floor.  [default: each that has been run]"
)
@click.option("--equalise", is_flag=True, help="With --protocol, as for run.")
@click.option("--gate", is_flag=True, help="Exit with 1 if there is a shortcut.")
@out_option
@plugin_option
@format_option
def audit(format: str, gate: bool, **request: Any) -> None:
    """Look for cues that give the classes away and are not the attack."""
    from pad_bench.commands.audit_data import report

    audited = report(**request)
    click.echo(audited.render(format))
    if gate and (audited.rows["verdict"] == "shortcut").any():
        raise SystemExit(1)


@data.command()
@click.option("--clear", is_flag=True, help="Delete it. Results, models and checkpoints stay.")
@format_option
def cache(format: str, clear: bool) -> None:
    """Show the size of the cached crops and features."""
    from pad_bench.commands.data_cache import report

    click.echo(report(clear=clear).render(format))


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
