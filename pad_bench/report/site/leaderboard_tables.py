"""Lays out the tables of one leaderboard on the site."""

import math
from collections.abc import Sequence

from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.report.html.parts import DataTable, Part
from pad_bench.report.page import Table
from pad_bench.report.rich_cells import Link, Quantity, Shaded
from pad_bench.report.site.run_article import run_page_name
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.leaderboard_cells import (
    DETAIL_HEADER,
    detail_cells,
    headline_cells,
    headline_header,
    input_cells,
    label_titles,
    leaderboard_formatter,
    rank_cell,
)
from pad_bench.report.text.leaderboard_columns import ColumnSet, LeaderboardColumns
from pad_bench.report.text.leaderboard_notes import timing_notes


class LeaderboardTables:
    def __init__(self, leaderboard: Leaderboard) -> None:
        self._leaderboard = leaderboard
        self._entries = leaderboard.shown_listed
        self.formatter: CellFormatter = leaderboard_formatter(leaderboard)
        self._metric = self.formatter.metric_title(leaderboard.recipe.protocol.headline.metric)
        self._label_titles = ["rank", *label_titles(leaderboard)]
        self._apcer = self.formatter.metric_title("apcer")

    def ranking(self, notes: Sequence[str]) -> DataTable:
        """Return the headlines, each with the two error rates behind it."""
        first = self._entries[0]
        assert first.summary is not None
        _, _, *other_titles = headline_header(first, self.formatter)
        lines = []
        for entry in self._entries:
            _, _, *others = headline_cells(entry, self.formatter)
            lines.append([*self._label_cells(entry), *self._main_cells(entry), *others])
        header = [*self._label_titles, *self._main_titles(), *other_titles]
        caption = (
            f"{self._metric} in %, {first.summary.table.headline.scope}, with the two error rates "
            f"at each detector's threshold. {self._which_is_better()}"
        )
        if len(first.summary.headline_by_attack) > 1:
            scope = first.summary.rates.apcer_scope.value
            caption += f" {self._apcer} is given {scope}."
        return DataTable("ranking", caption, Table(header, [lines], len(self._label_titles)), notes)

    def chosen(
        self,
        columns: LeaderboardColumns,
        column_set: ColumnSet,
        name: str,
        notes: Sequence[str] = (),
    ) -> DataTable:
        """Return a table that `--metrics` or `--by` asks for."""
        cells = columns.cells(column_set.columns)
        lines = [[*self._label_cells(entry), *cells[entry.label]] for entry in self._entries]
        table = column_set.table(self._label_titles, [lines])
        return DataTable(name, f"{column_set.caption}.", table, notes)

    def heat_maps(self) -> list[Part]:
        """Return each attack's APCER beside the BPCER, and then each attack's headline metric."""
        summaries = {entry: entry.summary for entry in self._entries if entry.summary}
        attacks = sorted({name for each in summaries.values() for name in each.headline_by_attack})
        if len(attacks) < 2:
            return []
        error_lines, headline_lines = [], []
        for entry, summary in summaries.items():
            apcers, headlines = summary.rates.apcer_by_attack, summary.headline_by_attack
            rates = [(summary.rates.bpcer or {}).get("value"), *map(apcers.get, attacks)]
            error_lines.append([_link(entry), *(self._shaded(rate, 0, 1) for rate in rates)])
            best = 1 if summary.higher_is_better else 0
            cells = [self._shaded(headlines.get(attack), best, 0.5) for attack in attacks]
            headline_lines.append([_link(entry), *cells])
        errors_caption = (
            "Errors at each detector's threshold, in %: first the bona fide samples that it "
            f"rejects (BPCER), then how much of each attack it accepts ({self._apcer}). A stronger "
            "colour is worse. Each detector's page has the counts and the threshold."
        )
        headline_caption = (
            f"{self._metric} for each attack, in %. A stronger colour is worse, and guessing "
            "gives 50."
        )
        notes = []
        if len(self._leaderboard.recipe.all_folds) > 1:
            notes.append("An attack's figure is the mean over the folds that test it.")
        errors = Table(["detector", "bona fide", *attacks], [error_lines])
        headline_table = Table(["detector", *attacks], [headline_lines])
        return [
            DataTable("errors by attack", errors_caption, errors, notes),
            DataTable(f"{self._metric} by attack", headline_caption, headline_table),
        ]

    def details(self) -> list[Part]:
        """Return each detector's worst attack, its size and its speed."""
        if not self._entries:
            return []
        lines = [[_link(entry), *detail_cells(entry, self.formatter)] for entry in self._entries]
        table = Table(["detector", *DETAIL_HEADER], [lines], text_columns=3)
        caption = f"Each detector's worst attack with its {self._metric} in %, and what it costs."
        notes = list(timing_notes(self._leaderboard.shown_compared))
        return [DataTable("details", caption, table, notes)]

    def set_apart(self) -> list[Part]:
        entries = [entry for entry in self._leaderboard.shown if entry.set_apart]
        if not entries:
            return []
        caption = "These runs cannot be compared fairly, and have no rank. Figures are in %."
        reasons = [entry.set_apart for entry in entries]
        if len(set(reasons)) == 1 and len(entries) > 1:
            caption += f" All have the same reason: {reasons[0].rstrip('.')}."
            reasons = [""] * len(entries)
        lines = [
            [_link(entry), reason, *self._main_cells(entry)]
            for entry, reason in zip(entries, reasons, strict=True)
        ]
        table = Table(["detector", "reason", *self._main_titles()], [lines], text_columns=2)
        return [DataTable("set apart", caption, table)]

    def _label_cells(self, entry: LeaderboardEntry) -> list[str]:
        return [self._rank(entry), _link(entry), *input_cells(entry)]

    def _main_titles(self) -> list[str]:
        rates = [title for title in (self._apcer, "BPCER") if title != self._metric]
        return [self._metric, "95% interval", *rates]

    def _main_cells(self, entry: LeaderboardEntry) -> list[str]:
        headline = headline_cells(entry, self.formatter)[:2]
        rates = entry.summary.rates if entry.summary else None
        rows = {self._apcer: rates.apcer, "BPCER": rates.bpcer} if rates else {}
        others = self._main_titles()[2:]
        return [*headline, *(self.formatter.value(rows.get(title)) for title in others)]

    def _rank(self, entry: LeaderboardEntry) -> str:
        if entry.rank is None:
            return rank_cell(self._leaderboard, entry)
        is_tied = sum(other.rank == entry.rank for other in self._leaderboard.compared) > 1
        return Quantity.of(f"{entry.rank}, tied" if is_tied else str(entry.rank), entry.rank)

    def _which_is_better(self) -> str:
        if self._leaderboard.higher_is_better:
            return f"A higher {self._metric} is better, and lower error rates are."
        return "Lower is better."

    def _shaded(self, value: float | None, best: float, worst: float) -> str:
        if value is None or math.isnan(value):
            return "-"
        return Shaded.of(self.formatter.percent(value), (value - best) / (worst - best))


def _link(entry: LeaderboardEntry) -> Link:
    return Link.of(entry.label, run_page_name(entry))
