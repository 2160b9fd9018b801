"""Lays out a trained detector's decisions on new files, for `padbench score`."""

from collections.abc import Sequence

import pandas as pd

from pad_bench.inference.new_files import FileDecision, ModelDecisions
from pad_bench.report.formats import Report
from pad_bench.report.page import Caption, Heading, Lines, Page, Table
from pad_bench.report.text.model_notes import model_notes


def decisions_report(outcomes: Sequence[ModelDecisions]) -> Report:
    facts = outcomes[0].facts
    page: Page = [Heading.of(f"Detector {facts.label}, trained on {facts.dataset}")]
    for outcome in outcomes:
        page += [Caption(_caption(outcome)), _table(outcome)]
    notes = model_notes([outcome.facts for outcome in outcomes])
    rows = [row for outcome in outcomes for row in _rows(outcome)]
    return Report(pd.DataFrame(rows), [*page, Lines.of(notes)])


def _caption(outcome: ModelDecisions) -> str:
    facts = outcome.facts
    caption = (
        f"Fold {facts.fold}, seed {facts.seed}: "
        f"a score at or above {facts.operating_point.threshold:.4g} is called an attack."
    )
    if outcome.equalising:
        caption += (
            f" Faces are equalised to {outcome.equalising.face} pixels, as in the ranked result."
        )
    return caption


def _table(outcome: ModelDecisions) -> Table:
    lines = []
    for file in outcome.files:
        score = f"{file.score:.4g}" if file.frames else "-"
        lines.append(
            [file.file, *_live_photo(file).values(), file.decision, score, str(file.frames)]
        )
    names = ["file", "live photo"] if outcome.facts.takes_pairs else ["file"]
    return Table([*names, "decision", "score", "frames"], [lines], text_columns=len(names) + 1)


def _live_photo(file: FileDecision) -> dict[str, str]:
    return {"live_photo": file.live_photo} if file.live_photo else {}


def _rows(outcome: ModelDecisions) -> list[dict[str, object]]:
    facts = outcome.facts
    caveat = " ".join(facts.caveats) or None
    return [
        {
            "detector": facts.detector,
            "simulated": facts.simulated,
            "fold": facts.fold,
            "seed": facts.seed,
            "file": file.file,
            **_live_photo(file),
            "decision": file.decision,
            "score": file.score,
            "threshold": facts.operating_point.threshold,
            "frames": file.frames,
            "caveat": caveat,
        }
        for file in outcome.files
    ]
