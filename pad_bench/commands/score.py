"""The command `padbench score`."""

from collections.abc import Sequence
from pathlib import Path

from pad_bench.commands.arguments import (
    DetectorOptions,
    Names,
    Paths,
    as_list,
)
from pad_bench.commands.decorator import command
from pad_bench.datasets.unlabelled import attempts_from_files, samples_from_files
from pad_bench.inference.chosen_models import ModelRequest
from pad_bench.inference.guessed_clips import as_clips_or_images
from pad_bench.inference.new_files import decide_files
from pad_bench.report.formats import Report
from pad_bench.report.text.decisions_page import decisions_report


@command
def score(
    run: str | Path,
    files: str | Path | Sequence[str | Path],
    *,
    live_photos: Paths = (),
    folds: Names = (),
    seed: int | None = None,
    threshold: str | float | None = None,
    cropped: bool = False,
    images: str = "auto",
    options: DetectorOptions = None,
    device: str = "auto",
    plugins: Paths = (),
) -> Report:
    """Apply a run's models or an exported file, with its crop and threshold, to images and videos.

    Returns one row for each file and fold. A folder gives a row for each still and video in or
    below it, except that the frames of one video get one row. `images` says what the images in a
    folder are: `photos`, `frames`, or with `auto`, photos unless they plainly are frames and all
    get the same decision.

    A detector of pairs needs `live_photos`: one for all files, one for each, or several for one.
    """
    request = ModelRequest(run, as_list(folds), seed, threshold, options, device, as_list(plugins))
    if photos := as_list(live_photos):
        attempts = attempts_from_files(as_list(files), photos, cropped=cropped)
        return decisions_report(decide_files(request.model_of_each_fold(), attempts))
    new = samples_from_files(as_list(files), cropped=cropped, images=images)
    outcomes = decide_files(request.model_of_each_fold(), new.samples)
    return decisions_report(as_clips_or_images(outcomes, new))
