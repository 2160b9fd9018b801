"""Formats one leaderboard entry as table cells. The text page and the site share these cells."""

from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import (
    LeaderboardEntry,
    RunSummary,
    costs,
    headline_by_attack,
)
from pad_bench.report.text.cells import CellFormatter

DETAIL_HEADER = ["worst attack", "preset", "size", "fit", "frames\nper s"]
"""The titles of the columns that `detail_cells` fills."""


def leaderboard_formatter(leaderboard: Leaderboard) -> CellFormatter:
    """Return a new formatter with the precision and the metric names of this leaderboard."""
    morphs = any(entry.summary.morphs for entry in leaderboard.entries if entry.summary)
    return CellFormatter(digits=1, morphs=morphs)


def rank_cell(leaderboard: Leaderboard, entry: LeaderboardEntry) -> str:
    if entry is leaderboard.floor:
        return "floor"
    return str(entry.rank) if entry.rank else "-"


def headline_caption(entry: LeaderboardEntry, formatter: CellFormatter) -> str:
    """Say what an entry's headline measures. All entries that are compared share this caption."""
    assert entry.summary is not None
    headline = entry.summary.table.headline
    return f"{formatter.metric_title(headline.metric)} in %, {headline.scope}:"


def headline_header(entry: LeaderboardEntry, formatter: CellFormatter) -> list[str]:
    """Return the titles of the columns that `headline_cells` fills."""
    metric = formatter.metric_title(entry.run.recipe.protocol.headline.metric)
    papers_title = papers_column_title(entry) or "oracle"
    return [metric, "interval", "seed\nSD", papers_title, "gap", "no\nscore"]


def papers_column_title(entry: LeaderboardEntry) -> str | None:
    """Return the title for the value that papers report in place of the headline, if any.

    That value uses either an oracle threshold, or the images as distributed ("as is").
    """
    if entry.summary is None or entry.summary.papers_key is None:
        return None
    return "as is" if entry.summary.papers_key.as_distributed else "oracle"


def headline_cells(entry: LeaderboardEntry, formatter: CellFormatter) -> list[str]:
    """Return the headline's value, followed by the cells that qualify it.

    These are its interval, its SD over seeds, the value that papers report, the gap to that value,
    and the share of non-responses. An entry that could not be measured gets dashes.
    """
    summary = entry.summary
    if summary is None:
        return ["-"] * len(headline_header(entry, formatter))
    headline = summary.table.headline_row
    assert headline is not None
    papers_row = summary.table.row(summary.papers_key) if summary.papers_key else None
    return [
        formatter.value(headline),
        formatter.short_interval(headline),
        formatter.percent(headline["seed_sd"]) if headline["seeds"] > 1 else "-",
        formatter.value(papers_row),
        formatter.percent(headline["value"] - papers_row["value"]) if papers_row else "-",
        formatter.percent(summary.non_response_share),
    ]


def detail_cells(entry: LeaderboardEntry, formatter: CellFormatter) -> list[str]:
    """Return an entry's worst attack, preset, parameter count, training time and scoring rate."""
    assert entry.summary is not None
    cost = costs(entry)
    return [
        _worst_attack_cell(entry.summary, formatter),
        entry.run.recipe.preset,
        _format_count(cost.parameters),
        _format_duration(cost.training_seconds),
        _format_count(cost.frames_per_second),
    ]


def _worst_attack_cell(summary: RunSummary, formatter: CellFormatter) -> str:
    values = headline_by_attack(summary)
    if values.empty:
        return "-"
    worst = str(values.idxmin() if summary.higher_is_better else values.idxmax())
    return f"{worst} {formatter.percent(values[worst])}"


def _format_duration(seconds: float | None) -> str:
    """Format a duration as `42 s`, `17 min` or `2.5 h`. The site's sorting reads these units."""
    if seconds is None:
        return "-"
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def _format_count(number: float | None) -> str:
    """Format a number as `0.25`, `1200`, `35k` or `8.6M`. The site's sorting reads these units."""
    if number is None:
        return "-"
    if number < 1:
        return f"{number:.2f}"
    if number < 10_000:
        return f"{number:.0f}"
    if number < 1e6:
        return f"{number / 1e3:.0f}k"
    return f"{number / 1e6:.1f}M"
