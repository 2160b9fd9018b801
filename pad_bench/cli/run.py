"""`padbench run`"""

from typing import Any

import click

from pad_bench.api import UserError
from pad_bench.cli.options import device_option, format_option, plugin_option, set_option, single


def _seeds(_: click.Context, __: click.Parameter, text: str) -> list[int]:
    try:
        return [int(seed) for seed in text.replace(",", " ").split()]
    except ValueError:
        raise UserError(f"--seeds {text} is not a list of numbers, such as 0,1,2.") from None


@click.command()
@single("--detector", required=True, metavar="NAME", help="See `padbench list`.")
@single("--protocol", required=True, metavar="NAME|FILE", help="A listed name, or a TOML file.")
@click.option(
    "--data",
    multiple=True,
    metavar="NAME|[NAME=]PATH",
    help="A registered name, a manifest or a dataset's folder. Repeatable.  [default: the "
    "protocol's registered datasets, else the simulated demo set]",
)
@click.option(
    "--preset", metavar="quick|paper", help="[default: paper for your data on a GPU, else quick]"
)
@set_option
@click.option(
    "--seeds",
    default="0",
    callback=_seeds,
    metavar="0,1,2",
    help="Train once per seed and average.  [default: 0]",
)
@click.option("--fold", "folds", multiple=True, metavar="NAME", help="Only this fold. Repeatable.")
@device_option
@click.option(
    "--out",
    default="results",
    metavar="DIR",
    show_default=True,
    help="Where scores and records are stored.",
)
@click.option("--dry-run", is_flag=True, help="Check the folds and list the jobs; train nothing.")
@plugin_option
@format_option
def run(format: str, **request: Any) -> None:
    """Train and score a detector on each fold of a protocol."""
    from pad_bench.commands.run import report

    click.echo(report(**request).render(format))
