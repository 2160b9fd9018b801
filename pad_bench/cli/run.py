"""The options of `padbench run`."""

from typing import Any

import click

import pad_bench
from pad_bench.api import UserError
from pad_bench.cli.options import (
    data_option,
    format_option,
    manifest_options,
    out_option,
    pairs_option,
    parse_pairs,
    plugin_option,
    set_option,
    single_option,
)
from pad_bench.cli.printing import print_report


def _seeds(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(seed) for seed in text.replace(",", " ").split()]
    except ValueError:
        raise UserError(f"--seeds {text} is not a list of numbers, such as 0,1,2.") from None


def _grid(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    grid = parse_pairs(context, option, pairs)
    if len(grid) < len(pairs):
        raise UserError("--tune has an option twice. List all its values once, as in KEY=V1,V2.")
    return grid


@click.command(short_help="Train and score a detector, or a whole suite.")
@single_option("--detector", metavar="NAME", help="A name from `padbench list detectors`.")
@single_option("--protocol", metavar="NAME|FILE", help="A listed name, or a TOML file.")
@single_option(
    "--suite", metavar="NAME|FILE", help="Run a grid of detectors and protocols instead."
)
@data_option
@manifest_options
@single_option(
    "--name", metavar="LABEL", help="Name the run, for leaderboards and for other commands."
)
@click.option(
    "--preset", metavar="quick|paper", help="[default: paper for your data on a GPU, else quick]"
)
@set_option
@click.option(
    "--tune",
    multiple=True,
    callback=_grid,
    metavar="KEY=V1,V2",
    help="Try these values of an option, and choose one for each fold on its dev set. Repeat it "
    "to try each combination.",
)
@click.option(
    "--seeds", callback=_seeds, metavar="0,1,2", help="Train once per seed.  [default: 0]"
)
@click.option("--fold", "folds", multiple=True, metavar="NAME", help="Only this fold. Repeatable.")
@click.option("--equalise", is_flag=True, help="Train and test at one resolution and encoding.")
@single_option(
    "--threshold",
    metavar="RULE|NUMBER",
    help="A rule in place of the protocol's: eer, apcer=1%, apcer-pooled=1% or bpcer=5%, with any "
    "percentage. A number scores a frozen model at its own threshold, with no train or dev set.",
)
@click.option(
    "--device",
    default="auto",
    metavar="auto|cpu|mps|cuda[:N]|all",
    show_default=True,
    help="With several, such as cuda:0,cuda:1, each runs one job at a time. all means every GPU.",
)
@click.option("--shard", metavar="I/N", help="Run only the Ith of N shares of the jobs, from 1.")
@click.option("--slurm", is_flag=True, help="Submit the jobs as a Slurm array, and wait for them.")
@click.option("--partition", metavar="NAME", help="The Slurm partition.")
@click.option(
    "--time", metavar="HH:MM:SS", help="Slurm's time limit for each job.  [default: 4:00:00]"
)
@click.option(
    "--gpus", metavar="[TYPE:]N", help="The GPUs that Slurm gives each job.  [default: 1]"
)
@pairs_option(
    "--sbatch",
    metavar="KEY=VALUE",
    help="Another sbatch option, such as mem=32G. Repeatable.",
)
@out_option
@click.option("--dry-run", is_flag=True, help="Check the folds and list the jobs; train nothing.")
@plugin_option
@format_option
def run(format: str, slurm: bool, **arguments: Any) -> None:
    """Train and score a detector on each fold of a protocol, or a whole suite."""
    slurm_options = {name: arguments.pop(name) for name in ("partition", "time", "gpus", "sbatch")}
    for name, value in slurm_options.items():
        if value and not slurm:
            raise UserError(f"--{name} is for a cluster. Add --slurm, or drop it.")
    print_report(pad_bench.run, arguments | {"slurm": slurm_options if slurm else None}, format)
