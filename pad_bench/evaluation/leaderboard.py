"""Leaderboards: the runs of one protocol on one dataset, ranked where they can be compared."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.console import abbreviate, progress
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, summarise
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.setting_apart import entries_to_show
from pad_bench.metrics.differences import MIN_UNITS
from pad_bench.metrics.ranking import better_than, ranks
from pad_bench.results.last_use import last_used
from pad_bench.results.record import Recipe
from pad_bench.results.runs import StoredRun
from pad_bench.results.store import DamagedResult


@dataclass(frozen=True)
class Leaderboard:
    entries: list[LeaderboardEntry]
    """Best first, then those that are set apart."""
    is_newest: bool = True
    """False if later runs have other data under this dataset's name."""

    @property
    def recipe(self) -> Recipe:
        """Of its first run, for the protocol and the data."""
        return self.entries[0].run.recipe

    @property
    def compared(self) -> list[LeaderboardEntry]:
        """The detectors that are not set apart."""
        return [entry for entry in self.listed if not entry.is_floor]

    @property
    def has_ranks(self) -> bool:
        return any(entry.rank for entry in self.entries)

    @property
    def caveats(self) -> list[str]:
        """Those that hold for the whole board: the data's, and the leaks that an audit found."""
        floors = [t for e in self.entries if e.is_floor for t in e.run.recipe.caveats]
        runs = [e.summary.caveats for e in self.compared or self.entries if e.summary]
        shared = [text for caveats in runs for text in caveats if all(text in c for c in runs)]
        return list(dict.fromkeys(shared + floors))

    def caveats_of(self, entry: LeaderboardEntry) -> list[str]:
        """The board's caveats, and then the entry's own."""
        own = entry.summary.caveats if entry.summary else entry.run.recipe.caveats
        return list(dict.fromkeys(self.caveats + own))

    @property
    def floor(self) -> LeaderboardEntry | None:
        return next((e for e in self.entries if e.is_floor and not e.set_apart), None)

    @property
    def listed(self) -> list[LeaderboardEntry]:
        """The compared detectors, and the floor where its figure falls among them."""
        return [entry for entry in self.entries if not entry.set_apart]

    @property
    def robustness(self) -> dict[str, pd.DataFrame]:
        return {
            e.label: e.summary.robustness
            for e in self.compared
            if e.summary and len(e.summary.robustness)
        }


def make_leaderboards(runs: Sequence[StoredRun], metrics: dict[str, Metric]) -> list[Leaderboard]:
    """One for each protocol, dataset and version of its data. The newest version comes first."""
    groups: dict[tuple[str, str], dict[str, list[LeaderboardEntry]]] = defaultdict(
        lambda: defaultdict(list)
    )
    with progress(transient=True) as show:
        for done, run in enumerate(runs):
            show("Measuring runs", done, len(runs))
            versions = groups[run.recipe.protocol.name, run.recipe.dataset]
            versions[run.recipe.data_digest].append(_entry(run, metrics))
    boards = []
    for name in sorted(groups):
        newest_first = sorted(groups[name].values(), key=_last_used, reverse=True)
        boards += [_board(each, is_newest=each is newest_first[0]) for each in newest_first]
    return boards


def _last_used(entries: Sequence[LeaderboardEntry]) -> datetime:
    return max(last_used(result) for entry in entries for result in entry.run.jobs)


def _entry(run: StoredRun, metrics: dict[str, Metric]) -> LeaderboardEntry:
    recipe = run.recipe
    entry = LeaderboardEntry(run, recipe.label, run.problem)
    if entry.is_floor:  # its notes name the cue of each fold
        entry.label = (
            abbreviate(sorted({cue for result in run.jobs for cue in result.record.notes}))
            + " alone"
        )
    if not run.problem:
        try:
            entry.summary = summarise(run, metrics, Bootstrap())
        except DamagedResult as error:
            entry.set_apart = f"edited: {error}"
        except UserError as error:
            entry.set_apart = str(error).replace(str(run.jobs[0].folder.parent), "")
    if entry.summary and np.isnan(entry.summary.signed):
        entry.set_apart = "its headline is undefined"
    if recipe.incomplete and not entry.set_apart:
        entry.set_apart = f"incomplete: {recipe.incomplete}"
    if entry.summary and not entry.set_apart:
        entry.set_apart = entry.summary.table.headline.unranked
    return entry


def _board(entries: list[LeaderboardEntry], *, is_newest: bool) -> Leaderboard:
    entries = entries_to_show(entries)
    board = Leaderboard(entries, is_newest)
    _rank(board)

    def place(entry: LeaderboardEntry) -> tuple[float, float, str]:
        """The floor goes before the first rank that has a worse figure."""
        if entry.set_apart:
            return np.inf, 0, entry.label
        rank = entry.rank or 1
        if entry.is_floor:
            worse = [e.rank or 1 for e in board.compared if _figure(e) > _figure(entry)]
            rank = min(worse, default=len(entries) + 1)
        return rank, _figure(entry), entry.label

    return Leaderboard(sorted(entries, key=place), is_newest)


def _figure(entry: LeaderboardEntry) -> float:
    return entry.summary.signed if entry.summary else np.inf


def _rank(board: Leaderboard) -> None:
    """Detectors get ranks only if the data tells at least one pair of them apart."""
    entries = board.compared
    summaries = [entry.summary for entry in entries if entry.summary]
    if not summaries:
        return
    figures, enough = [summary.resampled for summary in summaries], summaries[0].units >= MIN_UNITS
    found = ranks(figures) if enough else [1] * len(entries)
    if len(entries) == 1 or max(found) > 1:
        for entry, rank in zip(entries, found, strict=True):
            entry.rank = rank
    if board.floor and board.floor.summary:
        beats = better_than(board.floor.summary.resampled, figures)
        for entry, beats_floor in zip(entries, beats, strict=True):
            entry.beats_floor = enough and beats_floor
