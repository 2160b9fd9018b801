"""Formats one leaderboard entry as table cells. The text page and the site share these cells."""

from pad_bench.console import wrap
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import (
    LeaderboardEntry,
    RunSummary,
    costs,
)
from pad_bench.report.rich_cells import Quantity
from pad_bench.report.text.answers import listed
from pad_bench.report.text.cells import CellFormatter
from pad_bench.results.fusion import nested_parts
from pad_bench.results.record import Recipe

DETAIL_HEADER = ["worst attack", "preset", "size", "fit", "frames\nper s"]
"""The titles of the columns that `detail_cells` fills."""
WORST_ATTACK_WIDTH = 24


def leaderboard_formatter(leaderboard: Leaderboard) -> CellFormatter:
    """Return a new formatter with the precision and the metric names of this leaderboard."""
    morphs = any(entry.summary.morphs for entry in leaderboard.entries if entry.summary)
    return CellFormatter(digits=1, morphs=morphs)


def rank_cell(leaderboard: Leaderboard, entry: LeaderboardEntry) -> str:
    if entry is leaderboard.floor:
        return "floor"
    return str(entry.rank) if entry.rank else "-"


def label_titles(leaderboard: Leaderboard) -> list[str]:
    """Return the titles of the columns that name a row: its detector, and on pairs its input."""
    return ["detector", "input"] if leaderboard.recipe.protocol.pairs else ["detector"]


def input_cells(entry: LeaderboardEntry) -> list[str]:
    """Return the cell of the column `input`, if the leaderboard has that column."""
    name = input_name(entry.run.recipe)
    return [name] if name else []


def input_name(recipe: Recipe) -> str | None:
    """Say what a run on pairs looked at. Nobody knows that of entered scores."""
    if not recipe.protocol.pairs:
        return None
    if recipe.takes_pairs:
        return "pair"
    parts = nested_parts(recipe.parts)
    has_entered_scores = recipe.role == "entered" or not all(part.uses_crops for part in parts)
    return "unknown" if has_entered_scores else "document"


def headline_caption(entry: LeaderboardEntry, formatter: CellFormatter) -> str:
    """Say what an entry's headline measures. All entries that are compared share this caption."""
    assert entry.summary is not None
    headline = entry.summary.table.headline
    return f"{formatter.metric_title(headline.metric)} in %, {headline.scope}:"


def headline_header(entry: LeaderboardEntry, formatter: CellFormatter) -> list[str]:
    """Return the titles of the columns that `headline_cells` fills."""
    metric = formatter.metric_title(entry.run.recipe.protocol.headline.metric)
    papers_title = papers_column_title(entry) or "oracle"
    return [metric, "interval", "seed\nSD", papers_title, f"above\n{papers_title}", "no\nscore"]


def papers_column_title(entry: LeaderboardEntry) -> str | None:
    """Return the title for the value that papers report in place of the headline, if any.

    That value uses either an oracle threshold, or the images as distributed ("as is").
    """
    if entry.summary is None or entry.summary.papers_key is None:
        return None
    return "as is" if entry.summary.papers_key.as_distributed else "oracle"


def headline_cells(entry: LeaderboardEntry, formatter: CellFormatter) -> list[str]:
    """Return the headline's value, followed by the cells that qualify it.

    These are its interval, its SD over seeds, the value that papers report, the difference from
    that value, and the share of non-responses. An entry that could not be measured gets dashes.
    """
    summary = entry.summary
    if summary is None:
        return ["-"] * len(headline_header(entry, formatter))
    headline = summary.table.headline_row
    assert headline is not None
    papers_row = summary.table.row(summary.papers_key) if summary.papers_key else None
    return [
        formatter.value(headline),
        formatter.interval(headline),
        formatter.percent(headline["seed_sd"]) if headline["seeds"] > 1 else "-",
        formatter.value(papers_row),
        formatter.percent(headline["value"] - papers_row["value"]) if papers_row else "-",
        formatter.percent(summary.non_response_share) if summary.non_response_share else "-",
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
    values = summary.headline_by_attack
    if len(values) < 2:
        return "-"
    names, worst = formatter.worst_attacks(values, higher_is_better=summary.higher_is_better)
    attacks = f"all {len(names)} alike:" if len(names) == len(values) else listed(names)
    return Quantity.of(
        wrap(f"{attacks} {formatter.percent(worst)}", WORST_ATTACK_WIDTH), round(100 * worst, 2)
    )


def _format_duration(seconds: float | None) -> str:
    """Format a duration as `42 s`, `17 min` or `2.5 h`."""
    if seconds is None:
        return "-"
    if seconds < 100:
        text = f"{seconds:.0f} s"
    elif seconds < 100 * 60:
        text = f"{seconds / 60:.0f} min"
    else:
        text = f"{seconds / 3600:.1f} h"
    return Quantity.of(text, round(seconds, 2))


def _format_count(number: float | None) -> str:
    """Format a number as `0.25`, `1200`, `35k` or `8.6M`."""
    if number is None:
        return "-"
    if number < 1:
        text = f"{number:.2f}"
    elif number < 10_000:
        text = f"{number:.0f}"
    elif number < 1e6:
        text = f"{number / 1e3:.0f}k"
    else:
        text = f"{number / 1e6:.1f}M"
    return Quantity.of(text, round(number, 2))
