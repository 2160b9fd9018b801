"""The command `padbench convert`."""

from pathlib import Path

from pad_bench.api import UserError, unknown_name_error
from pad_bench.commands.arguments import (
    Columns,
    FileOrFrame,
    Labels,
    TextsOrNumbers,
    as_file,
    output_file,
)
from pad_bench.commands.decorator import command
from pad_bench.commands.score_arguments import file_options, key_options
from pad_bench.console import note
from pad_bench.evaluation.loading import LEVELS
from pad_bench.report.formats import Report, to_csv
from pad_bench.scores.keyed import read_with_key
from pad_bench.scores.videos import by_video
from pad_bench.scores.writing import CONVERTED_TEXT_COLUMNS, as_bob, as_padbench
from pad_bench.storage import atomically


@command
def convert(
    scores: FileOrFrame,
    out: str | Path,
    *,
    to: str,
    higher_means: str | None = None,
    columns: Columns = None,
    labels: Labels = None,
    no_response: TextsOrNumbers = (),
    key: FileOrFrame | None = None,
    key_columns: Columns = None,
    missing: str | None = None,
    level: str | None = None,
) -> Report:
    """Write a score file as bob's or padbench's CSV. Returns the rows that were written."""
    if to not in ("bob", "padbench"):
        raise unknown_name_error("format", to, ["bob", "padbench"])
    if level not in (None, *LEVELS):
        raise unknown_name_error("level", str(level), LEVELS)
    options = file_options(higher_means, columns, labels, no_response)
    keys = key_options(key, key_columns, missing)
    read = read_with_key(as_file(scores), keys.test, options, keys, CONVERTED_TEXT_COLUMNS)
    for caveat in read.caveats:
        note(caveat)
    file = output_file(out, [".csv"], read.files)
    has_videos = "video" in read.rows
    if level == "video" and not has_videos:
        raise UserError(f"{read.source} has no video column. Name one with --column video=NAME.")
    # bob counts rows, so by default it gets what `evaluate` counts: one row for each video.
    if has_videos and (level == "video" or (level is None and to == "bob")):
        read = by_video(read)

    rows = as_bob(read) if to == "bob" else as_padbench(read)
    with atomically(file) as partial:
        partial.write_text(to_csv(rows, missing="nan"), encoding="utf-8")  # bob needs a float
    polarity = "bona fide" if to == "bob" else "attack"
    return Report(rows, [f"Wrote {len(rows):,} rows to {file}, where higher means {polarity}."])
