"""The commands that load a run's models: `score`, `explain`, `control` and `robustness`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import (
    device_option,
    format_option,
    pairs,
    plugin_option,
    single,
    together,
)
from pad_bench.cli.printing import print_report

moved_file_option = click.option(
    "--set",
    "options",
    multiple=True,
    callback=pairs,
    metavar="KEY=FILE",
    help="An option's file has moved.",
)
model_options = together(moved_file_option, device_option, plugin_option, format_option)
fold_option = click.option(
    "--fold", "folds", multiple=True, metavar="NAME", help="Only this fold. Repeatable."
)
moved_data_option = click.option(
    "--data", multiple=True, metavar="NAME|[NAME=]PATH", help="[default: where it was trained]"
)


@click.command()
@click.argument("run")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--cropped", is_flag=True, help="The files are ready face crops.")
@fold_option
@model_options
def score(format: str, **arguments: Any) -> None:
    """Apply a trained detector, with its crop and dev threshold, to images and videos.

    A folder is the frames of one video. For several stills, name each, as in photos/*.jpg.
    """
    print_report(pad_bench.score, arguments, format)


@click.command()
@click.argument("run")
@click.option("--out", default="explanations", metavar="DIR", show_default=True)
@fold_option
@moved_data_option
@model_options
def explain(format: str, **arguments: Any) -> None:
    """Draw what a trained detector responds to, and the samples that it gets most wrong."""
    print_report(pad_bench.explain, arguments, format)


@click.command()
@click.argument("run")
@click.option(
    "--through",
    type=int,
    metavar="PIXELS",
    help="For attacks that were enlarged after they were made at this size.",
)
@moved_data_option
@model_options
def control(format: str, **arguments: Any) -> None:
    """Score bona fide samples that are only resampled and encoded as the attacks were."""
    print_report(pad_bench.control, arguments, format)


@click.command()
@click.argument("results", default="results")
@single("--plot", metavar="FILE", help="Draw one board's table, as .svg, .png or .pdf.")
@moved_data_option
@model_options
def robustness(format: str, **arguments: Any) -> None:
    """Score a run, or all in RESULTS, again under compression, blur, noise and other changes."""
    print_report(pad_bench.robustness, arguments, format)
