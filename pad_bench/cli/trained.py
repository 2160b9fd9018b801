"""The commands that load a run's models: `score`, `export`, `explain` and the two audits."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import (
    combine_options,
    device_option,
    format_option,
    images_option,
    manifest_options,
    pairs_option,
    plugin_option,
    single_option,
)
from pad_bench.cli.printing import print_report

moved_file_option = pairs_option(
    "--set",
    "options",
    metavar="KEY=FILE",
    help="The new location of a file that the detector was trained with, as in weights=FILE.",
)
model_options = combine_options(moved_file_option, device_option, plugin_option, format_option)
fold_option = click.option(
    "--fold", "folds", multiple=True, metavar="NAME", help="Only this fold. Repeatable."
)
moved_data_option = click.option(
    "--data",
    multiple=True,
    metavar="NAME|[NAME=]PATH",
    help="The run's data, if it has moved since the training.",
)
threshold_option = single_option(
    "--threshold",
    metavar="RULE|NUMBER",
    help="On the model's dev scores: eer, apcer=1%, apcer-pooled=1% or bpcer=5%, with any "
    "percentage. Or a number.  [default: the run's own]",
)


@click.command(short_help="Apply a trained detector to new images and videos.")
@click.argument("run")
@click.argument("files", nargs=-1, required=True, metavar="FILE-OR-FOLDER...")
@click.option(
    "--live-photo",
    "live_photos",
    multiple=True,
    metavar="FILE",
    help="For a detector of pairs: the photo that all files meet, or one for each. Repeatable.",
)
@click.option("--cropped", is_flag=True, help="The files are already cropped to the face.")
@images_option
@fold_option
@click.option("--seed", type=int, help="The model of this training seed.  [default: the first]")
@threshold_option
@model_options
def score(format: str, **arguments: Any) -> None:
    """Apply a trained detector, with its crop and dev threshold, to images and videos.

    A folder gives a row for each still and video in or below it. The frames of one video get one.
    RUN is a run's --name, its detector or its folder, or a file that `padbench export` wrote.
    """
    print_report(pad_bench.score, arguments, format)


@click.command(short_help="Write a trained detector as one file, for use in service.")
@click.argument("run")
@click.argument("file")
@single_option("--fold", metavar="NAME", help="The model of this fold, if the run has several.")
@click.option("--seed", type=int, help="The model of this training seed, if the run has several.")
@threshold_option
@moved_data_option
@manifest_options
@moved_file_option
@plugin_option
@format_option
def export(format: str, **arguments: Any) -> None:
    """Write one of a run's models with its preprocessing, its threshold and a model card.

    RUN is a run's --name, its detector, or its folder. FILE is NAME.padbench, for Python,
    `score` and `evaluate`, or NAME.onnx, for any ONNX runtime.
    """
    print_report(pad_bench.export, arguments, format)


@click.command(short_help="Draw what a trained detector responds to.")
@click.argument("run")
@click.option(
    "--out",
    default="explanations",
    metavar="DIR",
    show_default=True,
    help="Where to write the pictures, which show faces.",
)
@fold_option
@moved_data_option
@manifest_options
@model_options
def explain(format: str, **arguments: Any) -> None:
    """Draw what a trained detector responds to, and the samples that it gets most wrong.

    RUN is a run's --name, its detector, or its folder.
    """
    print_report(pad_bench.explain, arguments, format)


@click.command(short_help="Test whether the files alone would give a run's result.")
@click.argument("run")
@click.option(
    "--through",
    type=int,
    metavar="PIXELS",
    help="For attacks that were enlarged after they were made at this size.",
)
@moved_data_option
@manifest_options
@model_options
def control(format: str, **arguments: Any) -> None:
    """Score bona fide samples that are only resampled and encoded as the attacks were.

    RUN is a run's --name, its detector, or its folder.
    """
    print_report(pad_bench.control, arguments, format)


@click.command(short_help="Score runs again on degraded images.")
@click.argument("results", default="results")
@single_option(
    "--plot", metavar="FILE", help="Draw one leaderboard's table, as .svg, .png or .pdf."
)
@moved_data_option
@manifest_options
@model_options
def robustness(format: str, **arguments: Any) -> None:
    """Score runs again under compression, blur, noise and other changes.

    RESULTS is a folder of results, or one run's --name or detector.
    """
    print_report(pad_bench.robustness, arguments, format)
