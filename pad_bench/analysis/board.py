"""Leaderboards: the runs of one protocol on one dataset, ranked where they can be compared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pad_bench.analysis.entry import Entry, summarise
from pad_bench.analysis.figures import Bootstrap
from pad_bench.analysis.metric_set import Metric
from pad_bench.api import UserError
from pad_bench.console import progress, some
from pad_bench.metrics.ranking import better_than, ranks
from pad_bench.results.record import Recipe
from pad_bench.results.runs import Run
from pad_bench.results.store import Damaged


@dataclass(frozen=True)
class Board:
    entries: list[Entry]
    """Best first, then those that are set apart."""

    @property
    def recipe(self) -> Recipe:
        """Of its first run, for the protocol and the data."""
        return self.entries[0].run.recipe

    @property
    def ranked(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.rank]

    @property
    def floor(self) -> Entry | None:
        return next((e for e in self.entries if _is_floor(e) and not e.set_apart), None)

    @property
    def listed(self) -> list[Entry]:
        """The ranked entries, and the floor where its figure falls among them."""
        return [entry for entry in self.entries if not entry.set_apart]

    @property
    def robustness(self) -> dict[str, pd.DataFrame]:
        return {
            e.label: e.summary.robustness
            for e in self.ranked
            if e.summary and len(e.summary.robustness)
        }


def make_boards(runs: Sequence[Run], metrics: dict[str, Metric]) -> list[Board]:
    groups = defaultdict(list)
    with progress(passing=True) as show:
        for done, run in enumerate(runs):
            show("Measuring runs", done, len(runs))
            groups[run.recipe.protocol.name, run.recipe.dataset].append(_entry(run, metrics))
    return [_board(groups[name]) for name in sorted(groups)]


def _entry(run: Run, metrics: dict[str, Metric]) -> Entry:
    recipe = run.recipe
    entry = Entry(run, recipe.label, run.fault)
    if _is_floor(entry):  # its notes name the cue of each fold
        entry.label = (
            some(sorted({cue for result in run.results for cue in result.record.notes})) + " alone"
        )
    if not run.fault:
        try:
            entry.summary = summarise(run, metrics, Bootstrap())
        except Damaged as error:
            entry.set_apart = f"edited: {error}"
        except UserError as error:
            entry.set_apart = str(error).replace(str(run.results[0].folder.parent), "")
    if entry.summary and np.isnan(entry.summary.signed):
        entry.set_apart = "its headline is undefined"
    if recipe.incomplete and not entry.set_apart:
        entry.set_apart = f"incomplete data: {recipe.incomplete}"
    return entry


def _is_floor(entry: Entry) -> bool:
    return entry.run.recipe.role == "floor"


def _board(entries: list[Entry]) -> Board:
    # Of several floors for the same rules and data, the latest stands.
    floors = sorted(filter(_is_floor, entries), key=lambda e: e.run.results[0].record.finished)
    latest = {(e.run.recipe.rules, e.run.recipe.data_digest): e for e in floors}
    entries = [*(entry for entry in entries if not _is_floor(entry)), *latest.values()]
    _tell_apart(entries, lambda recipe: recipe.preset)
    _tell_apart(entries, lambda recipe: recipe.run_key[:6])
    newest = max((e.run.recipe.protocol.version for e in entries if not e.set_apart), default=0)
    for entry in entries:
        if not entry.set_apart and (version := entry.run.recipe.protocol.version) != newest:
            entry.set_apart = f"version {version} of the protocol, not {newest}"
    _keep_most(entries, "other rules under this protocol's name", lambda e: e.run.recipe.rules)
    _keep_most(entries, "other data under this name", lambda e: e.run.recipe.data_digest)
    _keep_most(entries, "other samples or labels", lambda e: e.summary and e.summary.samples)
    listed = [(entry, entry.summary) for entry in entries if entry.summary and not entry.set_apart]
    if ranked := [(entry, summary) for entry, summary in listed if not _is_floor(entry)]:
        figures, units = [summary.resampled for _, summary in ranked], ranked[0][1].units
        for (entry, _), rank in zip(ranked, ranks(figures, units), strict=True):
            entry.rank = rank
        for floor in (summary.resampled for entry, summary in listed if _is_floor(entry)):
            for (entry, _), beats in zip(ranked, better_than(floor, figures, units), strict=True):
                entry.beats_floor = beats

    figure = {id(entry): summary.signed for entry, summary in listed}

    def place(entry: Entry) -> tuple[float, float, str]:
        """The floor goes before the first rank that has a worse figure."""
        worse = (
            e.rank for e, _ in ranked if e.rank and figure[id(e)] > figure.get(id(entry), np.inf)
        )
        rank = entry.rank or min(worse, default=len(entries) + 1 + bool(entry.set_apart))
        return rank, figure.get(id(entry), 0), entry.label

    return Board(sorted(entries, key=place))


def _tell_apart(entries: list[Entry], mark: Callable[[Recipe], str]) -> None:
    """Add a mark to labels that are alike, where it differs among them."""
    marks = defaultdict(set)
    for entry in entries:
        marks[entry.label].add(mark(entry.run.recipe))
    for entry in entries:
        if len(marks[entry.label]) > 1:
            entry.label += f" ({mark(entry.run.recipe)})"


def _keep_most(entries: list[Entry], reason: str, trait: Callable[[Entry], object]) -> None:
    """Set apart all that differ from most runs, or on a tie, from the latest."""
    candidates = [entry for entry in entries if not entry.set_apart]
    candidates.sort(key=lambda entry: entry.run.results[0].record.finished, reverse=True)
    voters = [entry for entry in candidates if not _is_floor(entry)] or candidates
    for most, _ in Counter(map(trait, voters)).most_common(1):
        for entry in candidates:
            if trait(entry) != most:
                entry.set_apart = reason
