"""The options of `padbench evaluate`."""

from typing import Any

import click

import pad_bench
from pad_bench.cli.options import (
    device_option,
    estimate_options,
    polarity_option,
    reading_options,
    single_option,
)
from pad_bench.cli.printing import print_report
from pad_bench.cli.score_options import dev_key_option, key_options, no_response_option
from pad_bench.cli.trained import moved_file_option


@click.command(short_help="Compute the error rates of a score file, a run or a model.")
@click.argument("scores")
@click.option(
    "--data",
    multiple=True,
    metavar="NAME|[NAME=]PATH",
    help="Labelled data for a run's model or an exported file to score. Repeatable.",
)
@click.option(
    "--require",
    multiple=True,
    metavar="RATE=PERCENT,...",
    help="Exit with 1 unless each rate's upper bound is within its budget, as in "
    "apcer=1%,bpcer=5%.",
)
@single_option("--dev", metavar="SCORES", help="The dev set's scores, to fix the threshold on.")
@single_option(
    "--threshold",
    metavar="RULE|NUMBER",
    help="On the dev set: eer, apcer=5%, apcer-pooled=5% or bpcer=5%, with any percentage. Or a "
    "number on the file's own scale.  [default: eer, given --dev]",
)
@click.option(
    "--at",
    multiple=True,
    metavar="PERCENT",
    help="Also give BPCER at this APCER, and APCER at this BPCER. Repeatable.",
)
@polarity_option
@reading_options
@no_response_option
@key_options
@dev_key_option
@single_option("--det", metavar="FILE", help="Draw DET curves, as .svg, .png or .pdf.")
@single_option("--roc", metavar="FILE", help="Draw ROC curves.")
@single_option("--histogram", metavar="FILE", help="Draw the scores and the threshold.")
@single_option("--curves", metavar="FILE", help="Draw a run's training curves.")
@single_option("--fairness", metavar="FILE", help="Draw the rates of each group of --by.")
@single_option("--html", metavar="FILE.html", help="Write a test report as one page.")
@single_option("--fold", metavar="NAME", help="With --data: the model of this fold.")
@click.option("--training-seed", type=int, help="With --data: the model of this seed.")
@single_option("--save-scores", metavar="FILE.csv", help="With --data: keep each frame's score.")
@moved_file_option
@device_option
@estimate_options
def evaluate(format: str, **arguments: Any) -> None:
    """Give a score file's ISO/IEC 30107-3 error rates, with intervals.

    SCORES is a CSV file with the columns label and score, where higher means attack; a bob score
    file; pyeer's lists, as genuine=FILE,impostor=FILE; or a stored run's --name, detector or
    folder. If the labels are in a second file, give that with --key.

    With --data, SCORES is a run or an exported file. Its model scores that data at its own
    threshold, and nothing is trained. An exported file alone shows its model card.
    """
    print_report(pad_bench.evaluate, arguments, format)
