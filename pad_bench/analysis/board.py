"""Leaderboards: the runs of one protocol on one dataset, ranked where they can be compared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pad_bench.analysis.entry import Entry, summarise
from pad_bench.analysis.figures import Bootstrap
from pad_bench.analysis.metric_set import Metric
from pad_bench.api import UserError
from pad_bench.console import progress
from pad_bench.metrics.ranking import ranks
from pad_bench.results.record import Recipe
from pad_bench.results.runs import Run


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


def make_boards(runs: Sequence[Run], metrics: dict[str, Metric]) -> list[Board]:
    groups = defaultdict(list)
    with progress(passing=True) as show:
        for done, run in enumerate(runs):
            show("Measuring runs", done, len(runs))
            groups[run.recipe.protocol.name, run.recipe.dataset].append(_entry(run, metrics))
    return [_board(groups[name]) for name in sorted(groups)]


def _entry(run: Run, metrics: dict[str, Metric]) -> Entry:
    recipe = run.recipe
    entry = Entry(run, recipe.detector + recipe.changes, run.fault)
    if not run.fault:
        try:
            entry.summary = summarise(run, metrics, Bootstrap())
        except UserError as error:
            entry.set_apart = str(error).replace(str(run.results[0].folder.parent), "")
    if entry.summary and np.isnan(entry.summary.resampled[0]):
        entry.set_apart = "its headline is undefined"
    if recipe.incomplete and not entry.set_apart:
        entry.set_apart = f"incomplete data: {recipe.incomplete}"
    return entry


def _board(entries: list[Entry]) -> Board:
    _tell_apart(entries, lambda recipe: recipe.preset)
    _tell_apart(entries, lambda recipe: recipe.run_key[:6])
    newest = max((e.run.recipe.protocol.version for e in entries if not e.set_apart), default=0)
    for entry in entries:
        if not entry.set_apart and (version := entry.run.recipe.protocol.version) != newest:
            entry.set_apart = f"version {version} of the protocol, not {newest}"
    _keep_most(entries, "other rules under this protocol's name", lambda e: e.run.recipe.rules)
    _keep_most(entries, "other data under this name", lambda e: e.run.recipe.data_digest)
    _keep_most(entries, "other samples or labels", lambda e: e.summary and e.summary.samples)
    ranked = [(entry, entry.summary) for entry in entries if entry.summary and not entry.set_apart]
    if ranked:
        figures = np.array([summary.resampled for _, summary in ranked])
        for (entry, _), rank in zip(ranked, ranks(figures, ranked[0][1].units), strict=True):
            entry.rank = rank

    def place(entry: Entry) -> tuple[bool, int, float, str]:
        value = entry.summary.resampled[0] if entry.rank and entry.summary else 0
        return not entry.rank, entry.rank or 0, value, entry.label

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
    for most, _ in Counter(map(trait, candidates)).most_common(1):
        for entry in candidates:
            if trait(entry) != most:
                entry.set_apart = reason
