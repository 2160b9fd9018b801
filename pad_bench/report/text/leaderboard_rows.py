"""Turns a leaderboard into tidy rows. docs/output.md describes their columns."""

import pandas as pd

from pad_bench.evaluation.estimate_table import Row
from pad_bench.evaluation.keys import HEADLINE
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, costs
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.published import PublishedResult
from pad_bench.evaluation.system import headline_key_of
from pad_bench.report.text.leaderboard_cells import input_name
from pad_bench.report.text.row_notes import row_notes

GUARANTEED_COLUMNS = ["value", "low", "high", "treatment", "source", "draft"]
"""The columns that are added even if no row fills them, so that scripts can rely on them."""


def leaderboard_rows(
    leaderboard: Leaderboard, published: list[PublishedResult], layout: Layout
) -> pd.DataFrame:
    """Return the rows of each shown entry, followed by one row for each published result."""
    recipe = leaderboard.recipe
    empty_headline = {
        "protocol": recipe.protocol.name,
        "dataset": recipe.dataset,
        **headline_key_of(recipe.protocol).columns(),
    }
    rows = []
    for entry in leaderboard.shown:
        # An entry that could not be measured still gets a headline row, without a value.
        estimates = _estimate_rows(entry, layout) or [empty_headline]
        entry_columns = _entry_columns(leaderboard, entry)
        rows += [row | entry_columns for row in estimates]
    rows += [empty_headline | _published_columns(result) for result in published]

    table = pd.DataFrame(rows).assign(
        data_version=recipe.data_digest[:12], newest_data=leaderboard.is_newest
    )
    missing = [column for column in GUARANTEED_COLUMNS if column not in table]
    table = table.reindex(columns=[*table.columns, *missing])
    return table.astype(
        dict.fromkeys(["rank", "parameters", "settings_tried", "variants"], "Int64")
    )


def _estimate_rows(entry: LeaderboardEntry, layout: Layout) -> list[Row]:
    """Return the rows of an entry's own results, of its robustness test and of its control."""
    summary = entry.summary
    if summary is None:
        return []
    rows = summary.table.to_frame().to_dict("records")
    if layout.metrics:
        wanted = {HEADLINE, *layout.metric_names}
        if any(metric.name == HEADLINE for metric in layout.metrics):
            wanted.add(summary.table.headline.metric)
        rows = [row for row in rows if row["metric"] in wanted]
    rows += summary.robustness.to_dict("records")[1:]  # the first row is the untreated result
    if summary.control:
        rows += summary.control.to_frame().assign(treatment="control").to_dict("records")
    return rows


def _entry_columns(leaderboard: Leaderboard, entry: LeaderboardEntry) -> Row:
    """Return the columns that describe an entry, which all of its rows repeat."""
    recipe = entry.run.recipe
    columns = {
        "detector": recipe.detector,
        "preset": recipe.preset,
        "simulated": recipe.simulated,
        "caveat": " ".join(leaderboard.caveats_of(entry)) or None,
        "label": entry.label,
        "run": recipe.run_key[:12],
        "role": recipe.role,
        "settings_tried": recipe.settings_tried,
        "variants": entry.variants,
        "rank": entry.rank,
        "beats_floor": entry.beats_floor,
        "set_apart": entry.set_apart or None,
        "non_responses": entry.summary.non_response_share if entry.summary else None,
        **costs(entry)._asdict(),
    }
    if name := input_name(recipe):
        columns["input"] = name
    if notes := " ".join(row_notes(leaderboard, entry)):
        columns["note"] = notes
    return columns


def _published_columns(result: PublishedResult) -> Row:
    return {
        "detector": result.method,
        "label": result.method,
        "simulated": False,
        "role": "published",
        "source": result.source,
        "draft": result.draft,
        "metric": result.metric,
        "value": round((result.value or 0) / 100, 8),  # from percent to a fraction
        "threshold_from": result.rule,
        "note": result.note,
    }
