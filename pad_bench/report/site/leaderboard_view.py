"""Prepares what the template index.html shows of one leaderboard."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import headline_by_attack
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.page import Page
from pad_bench.report.site.run_view import run_page_name
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.leaderboard_cells import (
    DETAIL_HEADER,
    detail_cells,
    headline_caption,
    headline_cells,
    headline_header,
    leaderboard_formatter,
    rank_cell,
)
from pad_bench.report.text.leaderboard_columns import LeaderboardColumns
from pad_bench.report.text.leaderboard_notes import (
    leaderboard_footnotes,
    leaderboard_notices,
    leaderboard_title,
)
from pad_bench.report.text.leaderboard_page import chosen_tables, published_section
from pad_bench.report.text.treated_tables import robustness_tables
from pad_bench.storage import digest, slug

SHADE_COUNT = 10
"""The number of the heat map's colours, which padbench.css defines as `.shade-0` to `.shade-9`."""


class RankedRow(NamedTuple):
    rank: str
    label: str
    link: str
    is_floor: bool
    cells: list[str]


class SetApartRow(NamedTuple):
    label: str
    link: str
    reason: str
    headline: str


class HeatMapCell(NamedTuple):
    text: str
    shade: int


class HeatMap(NamedTuple):
    """The headline's metric for each run and attack."""

    metric: str
    attacks: list[str]
    rows: dict[str, list[HeatMapCell]]
    """The cells of each run by its label, in the order of `attacks`."""


@dataclass(frozen=True)
class LeaderboardView:
    """One leaderboard's section of the index page, with all values formatted as text."""

    anchor: str
    """The HTML id of the section, for links to it."""
    title: str
    notices: list[str]
    caption: str
    header: list[str]
    """The column titles for the `cells` of each row."""
    rows: list[RankedRow]
    breakdown: Page
    """The tables that `--by` asks for."""
    set_apart: list[SetApartRow]
    published: Page
    heat_map: HeatMap | None
    det_plot: str | None
    """The file name of the DET plot. None if every detector is set apart."""
    robustness: Page
    robustness_plot: str | None
    """The file name of the robustness plot. None if no run has had that test."""
    footnotes: list[str]


def leaderboard_view(
    leaderboard: Leaderboard, published: list[PublishedResult], layout: Layout
) -> LeaderboardView:
    formatter = leaderboard_formatter(leaderboard)
    title = leaderboard_title(leaderboard)
    title_digest = digest(title)[:12]
    entries = leaderboard.shown_listed
    caption = headline_caption(entries[0], formatter) if entries else ""
    header = [*headline_header(leaderboard.entries[0], formatter), *DETAIL_HEADER]
    breakdown: Page = []
    column_notes = []
    if entries and not layout.is_default:
        columns = LeaderboardColumns(leaderboard, layout, formatter)
        overall = columns.overall()
        caption = f"{overall.caption}:"
        header = [column.title for column in overall.columns]
        cells = columns.cells(overall.columns)
        column_notes = columns.notes()
        if layout.has_breakdown:
            breakdown = chosen_tables(leaderboard, columns, columns.tables())
    else:
        cells = {
            entry.label: headline_cells(entry, formatter) + detail_cells(entry, formatter)
            for entry in entries
        }
    rows = [
        RankedRow(
            rank=rank_cell(leaderboard, entry),
            label=entry.label,
            link=run_page_name(entry),
            is_floor=entry is leaderboard.floor,
            cells=cells[entry.label],
        )
        for entry in entries
    ]
    set_apart = [
        SetApartRow(
            label=entry.label,
            link=run_page_name(entry),
            reason=entry.set_apart,
            headline=headline_cells(entry, formatter)[0],
        )
        for entry in leaderboard.shown
        if entry.set_apart
    ]
    robustness: Page = []
    if runs := leaderboard.robustness:  # a web page can scroll, so one table holds all runs
        robustness = robustness_tables(
            runs, formatter, len(runs), higher_is_better=leaderboard.higher_is_better
        )

    return LeaderboardView(
        anchor=f"{slug(title)}-{title_digest[:6]}",
        title=title,
        notices=leaderboard_notices(leaderboard),
        caption=caption,
        header=header,
        rows=rows,
        breakdown=breakdown,
        set_apart=set_apart,
        published=published_section(published),
        heat_map=_heat_map(leaderboard, formatter),
        det_plot=f"det-{title_digest}.svg" if leaderboard.shown_compared else None,
        robustness=robustness,
        robustness_plot=f"robustness-{title_digest}.svg" if robustness else None,
        footnotes=[*formatter.legend(), *column_notes, *leaderboard_footnotes(leaderboard, layout)],
    )


def _heat_map(leaderboard: Leaderboard, formatter: CellFormatter) -> HeatMap | None:
    summaries = {entry.label: entry.summary for entry in leaderboard.shown_listed if entry.summary}
    if not summaries:
        return None
    higher_is_better = any(summary.higher_is_better for summary in summaries.values())
    table = pd.DataFrame(
        {label: headline_by_attack(summary) for label, summary in summaries.items()}
    )
    rows = {}
    for label in summaries:
        rows[label] = [
            HeatMapCell(formatter.percent(value), _shade(value, higher_is_better))
            for value in table[label]
        ]
    metric = formatter.metric_title(leaderboard.recipe.protocol.headline.metric)
    return HeatMap(metric, attacks=list(table.index), rows=rows)


def _shade(value: float, higher_is_better: bool) -> int:
    """Return 0 for a perfect or missing value, up to the darkest shade at chance or worse."""
    if pd.isna(value):
        return 0
    error = 1 - value if higher_is_better else value
    shade = int(2 * SHADE_COUNT * error)  # chance is an error of one half
    return max(0, min(SHADE_COUNT - 1, shade))
