"""`padbench convert`"""

from collections.abc import Mapping
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.commands import rows_of
from pad_bench.commands.arguments import output_file
from pad_bench.evaluation.loading import LEVELS
from pad_bench.report.formats import Report, to_csv
from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.scores.reading import read_scores
from pad_bench.scores.videos import by_video
from pad_bench.scores.writing import TEXTS, as_bob, as_padbench
from pad_bench.storage import atomically


def report(
    scores: str | Path,
    out: str | Path,
    *,
    to: str,
    higher_means: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    labels: Mapping[str, str] | None = None,
    level: str | None = None,
) -> Report:
    """Write a score file as bob's or padbench's CSV, and return its rows."""
    if to not in ("bob", "padbench"):
        raise unknown_name_error("format", to, ["bob", "padbench"])
    if level not in (None, *LEVELS):
        raise unknown_name_error("level", str(level), LEVELS)
    declared = ScoreFileOptions(higher_means, columns or {}, labels or {})
    read = read_scores(scores, declared, TEXTS)
    file = output_file(out, [".csv"], read.files)
    if level == "video" and "video" not in read.rows:
        raise UserError(f"{scores} has no video column. Name one with --column video=NAME.")
    # bob counts rows, so by default it gets what `evaluate` counts: videos.
    if "video" in read.rows and (level == "video" or (level is None and to == "bob")):
        read = by_video(read)
    rows = as_bob(read) if to == "bob" else as_padbench(read)
    with atomically(file) as partial:
        partial.write_text(to_csv(rows, missing="nan"), encoding="utf-8")  # bob needs a float
    polarity = "bona fide" if to == "bob" else "attack"
    return Report(rows, [f"Wrote {len(rows):,} rows to {file}, where higher means {polarity}."])


convert = rows_of(report)
