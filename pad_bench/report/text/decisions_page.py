"""Lays out a trained detector's decisions on new files, for `padbench score`."""

from collections.abc import Sequence

import pandas as pd

from pad_bench.evaluation.caveats import caveats_of
from pad_bench.inference.new_files import JobDecisions
from pad_bench.report.formats import Report
from pad_bench.report.page import Caption, Heading, Lines, Page, Table
from pad_bench.report.text.notes import caveat_note, threshold_note

SIMULATED_NOTE = (
    "It was trained on SIMULATED DATA, so its decisions say nothing about real attacks."
)


def decisions_report(outcomes: Sequence[JobDecisions]) -> Report:
    recipe = outcomes[0].job.recipe
    page: Page = [Heading.of(f"Detector {recipe.label}, trained on {recipe.dataset}")]
    for outcome in outcomes:
        page += [Caption(_caption(outcome)), _table(outcome)]
    notes = [threshold_note(outcomes[0].stored_scores)]
    if recipe.simulated:
        notes.append(SIMULATED_NOTE)
    caveats = [text for each in outcomes for text in caveats_of(each.stored_scores)]
    notes += map(caveat_note, dict.fromkeys(caveats))
    rows = [row for outcome in outcomes for row in _rows(outcome)]
    return Report(pd.DataFrame(rows), [*page, Lines.of(notes)])


def _caption(outcome: JobDecisions) -> str:
    recipe = outcome.job.recipe
    caption = (
        f"Fold {recipe.fold}, seed {recipe.seed}: "
        f"a score at or above {outcome.threshold:.4g} is called an attack."
    )
    if outcome.equalised_face:
        caption += (
            f" Faces are equalised to {outcome.equalised_face} pixels, as in the ranked result."
        )
    return caption


def _table(outcome: JobDecisions) -> Table:
    lines = [
        [file.file, file.decision, f"{file.score:.4g}" if file.frames else "-", str(file.frames)]
        for file in outcome.files
    ]
    return Table(["file", "decision", "score", "frames"], [lines], text_columns=2)


def _rows(outcome: JobDecisions) -> list[dict[str, object]]:
    recipe = outcome.job.recipe
    caveat = " ".join(caveats_of(outcome.stored_scores)) or None
    return [
        {
            "detector": recipe.detector,
            "simulated": recipe.simulated,
            "fold": recipe.fold,
            "seed": recipe.seed,
            "file": file.file,
            "decision": file.decision,
            "score": file.score,
            "threshold": outcome.threshold,
            "frames": file.frames,
            "caveat": caveat,
        }
        for file in outcome.files
    ]
