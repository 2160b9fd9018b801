"""A leaderboard as tidy rows."""

from typing import Any

import pandas as pd

from pad_bench.analysis.board import Board
from pad_bench.analysis.entry import Entry, costs
from pad_bench.report.published import Reference


def board_rows(board: Board, references: list[Reference]) -> pd.DataFrame:
    """An entry without figures has a headline row with no value."""
    recipe = board.recipe
    place = {"protocol": recipe.protocol.name, "dataset": recipe.dataset, "fold": "mean"}
    place |= {"test_set": recipe.protocol.headline_set, "attack": recipe.protocol.headline.attack}
    rows = [row for entry in board.entries for row in _entry_rows(entry, place)]
    for cited in references:
        facts = {"role": "published", "source": cited.source, "draft": cited.draft}
        figure = {"metric": cited.metric, "value": round((cited.value or 0) / 100, 8)}
        named = {"detector": cited.method, "label": cited.method, "simulated": False}
        rows.append(
            place | named | facts | figure | {"threshold_from": cited.rule, "note": cited.note}
        )
    table = pd.DataFrame(rows)
    always = ["value", "low", "high", "treatment", "source", "draft"]
    table = table.reindex(columns=list(dict.fromkeys([*table.columns, *always])))
    return table.astype({"rank": "Int64", "parameters": "Int64"})


def _entry_rows(entry: Entry, place: dict[str, str]) -> list[dict[Any, Any]]:
    recipe, summary = entry.run.recipe, entry.summary
    about = {
        "detector": recipe.detector,
        "preset": recipe.preset,
        "simulated": recipe.simulated,
        "label": entry.label,
        "run": recipe.run_key[:12],
        "role": recipe.role,
        "rank": entry.rank,
        "beats_floor": entry.beats_floor,
        "set_apart": entry.set_apart or None,
        "non_responses": summary and summary.non_responses,
        **costs(entry)._asdict(),
    }
    if summary is None:
        return [place | {"metric": "headline"} | about]
    stressed = summary.robustness.to_dict("records")[1:]  # the first is untreated
    control = summary.control.assign(treatment="control").to_dict("records")
    return [row | about for row in (*summary.rows.to_dict("records"), *stressed, *control)]
