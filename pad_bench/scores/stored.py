"""Writes and reads a job's score files. Workers import this, so it must not import pandas."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.api import Sample
from pad_bench.tabular.formulas import escape_formula, unescape_formula

COLUMNS = ("id", "video", "label", "attack", "subject", "subject2", "simulated", "score")
"""The first columns of the file. The samples' attributes follow them."""


def write_scores(
    file: Path,
    samples: Sequence[Sample],
    frame_scores: Mapping[str, Mapping[int, float]],
    *,
    simulated: bool,
) -> None:
    """Write a padbench CSV with one row for each frame. The `video` column has the sample's id.

    `frame_scores` has the scores by sample id and frame number. A sample without any gets one row
    with an empty score, so that it counts as a non-response.
    """
    attributes = sorted({name for sample in samples for name in sample.attributes})
    attribute_columns = [
        f"{name}_attribute" if name in COLUMNS else escape_formula(name) for name in attributes
    ]
    with file.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow([*COLUMNS, *attribute_columns])
        for sample in samples:
            sample_cells = _sample_cells(sample, simulated=simulated)
            attribute_cells = [
                escape_formula(sample.attributes.get(name, "")) for name in attributes
            ]
            score_by_frame = frame_scores.get(sample.id) or {0: math.nan}
            for frame_number, score in sorted(score_by_frame.items()):
                frame_id = escape_formula(f"{sample.id}#{frame_number}")
                score_cell = "" if math.isnan(score) else repr(score)
                writer.writerow([frame_id, *sample_cells, score_cell, *attribute_cells])


def read_sample_scores(file: Path) -> tuple[list[Sample], dict[str, float]]:
    """Read a file of `write_scores`. Return its samples, and each one's `sample_score` by its id.

    The samples have no path. Check the file's checksum first, as this checks nothing.
    """
    samples: dict[str, Sample] = {}
    frame_scores: dict[str, dict[int, float]] = {}
    with file.open(encoding="utf-8", newline="") as opened:
        for cells in csv.DictReader(opened):
            sample_id = unescape_formula(cells["video"])
            if sample_id not in samples:
                samples[sample_id], frame_scores[sample_id] = _sample_of(cells), {}
            frame_number = int(cells["id"].rpartition("#")[2])
            frame_scores[sample_id][frame_number] = float(cells["score"] or math.nan)
    return list(samples.values()), {id_: sample_score(frame_scores[id_]) for id_ in samples}


def _sample_of(cells: Mapping[str, str]) -> Sample:
    row = {unescape_formula(name): unescape_formula(cell) for name, cell in cells.items()}
    return Sample(
        id=row["video"],
        path=Path(),
        species=row["attack"] if row["label"] == "attack" else None,
        subjects=tuple(filter(None, (row["subject"], row["subject2"]))),
        attributes={name: value for name, value in row.items() if name not in COLUMNS},
    )


def sample_score(score_by_frame: Mapping[int, float]) -> float:
    """Return the mean of a sample's scored frames, or NaN if it has none."""
    scores = [score for score in score_by_frame.values() if not math.isnan(score)]
    return math.fsum(scores) / len(scores) if scores else math.nan


def _sample_cells(sample: Sample, *, simulated: bool) -> list[str]:
    """Return the cells from `video` to `simulated`, which all frames of a sample share."""
    cells = [
        sample.id,
        "attack" if sample.is_attack else "bonafide",
        sample.species or "",
        sample.subjects[0] if sample.subjects else "",
        sample.subjects[1] if len(sample.subjects) > 1 else "",
        "yes" if simulated else "no",
    ]
    return [escape_formula(cell) for cell in cells]
