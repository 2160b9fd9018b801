"""A leaderboard as tidy rows."""

from typing import Any

import pandas as pd

from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, costs
from pad_bench.evaluation.published import PublishedResult
from pad_bench.evaluation.system import headline_key_of


def leaderboard_rows(board: Leaderboard, references: list[PublishedResult]) -> pd.DataFrame:
    """An entry without figures has a headline row with no value."""
    recipe = board.recipe
    place = {"protocol": recipe.protocol.name, "dataset": recipe.dataset}
    place |= headline_key_of(recipe.protocol).columns()
    rows = [row for entry in board.entries for row in _entry_rows(board, entry, place)]
    for cited in references:
        facts = {"role": "published", "source": cited.source, "draft": cited.draft}
        figure = {"metric": cited.metric, "value": round((cited.value or 0) / 100, 8)}
        named = {"detector": cited.method, "label": cited.method, "simulated": False}
        rows.append(
            place | named | facts | figure | {"threshold_from": cited.rule, "note": cited.note}
        )
    table = pd.DataFrame(rows).assign(
        data_version=recipe.data_digest[:12], newest_data=board.is_newest
    )
    always = ["value", "low", "high", "treatment", "source", "draft"]
    table = table.reindex(columns=list(dict.fromkeys([*table.columns, *always])))
    return table.astype({"rank": "Int64", "parameters": "Int64"})


def _entry_rows(
    board: Leaderboard, entry: LeaderboardEntry, place: dict[str, str]
) -> list[dict[Any, Any]]:
    recipe, summary = entry.run.recipe, entry.summary
    about = {
        "detector": recipe.detector,
        "preset": recipe.preset,
        "simulated": recipe.simulated,
        "caveat": " ".join(board.caveats_of(entry)) or None,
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
        return [place | about]
    stressed = summary.robustness.to_dict("records")[1:]  # the first is untreated
    control = []
    if summary.control:
        control = summary.control.frame().assign(treatment="control").to_dict("records")
    rows = summary.table.frame().to_dict("records")
    return [row | about for row in (*rows, *stressed, *control)]
