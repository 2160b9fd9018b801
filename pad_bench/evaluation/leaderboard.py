"""Builds leaderboards: the runs of one protocol on one dataset, ranked where they can be."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.console import abbreviate, progress
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, RunSummary, summarise
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.related_runs import RelatedRuns
from pad_bench.evaluation.setting_apart import entries_to_show
from pad_bench.metrics.differences import MIN_UNITS_TO_COMPARE
from pad_bench.metrics.ranking import better_than, who_beats_whom
from pad_bench.results.audits import StoredAudit, audit_beside
from pad_bench.results.last_use import last_used
from pad_bench.results.record import Recipe
from pad_bench.results.runs import StoredRun
from pad_bench.results.store import DamagedResult


@dataclass(frozen=True)
class Leaderboard:
    """The runs of one protocol on one version of a dataset."""

    entries: list[LeaderboardEntry]
    """All rows, even those that `--only` hides: the best first, and those set apart last."""
    is_newest: bool = True
    """False if more recent runs have other data under this dataset's name."""
    hidden_published: int = 0
    """The number of published results that `--only` leaves out."""

    @property
    def recipe(self) -> Recipe:
        """The recipe of the first run, for the protocol and the data that the runs share."""
        return self.entries[0].run.recipe

    @property
    def listed(self) -> list[LeaderboardEntry]:
        """The entries that are not set apart: the compared detectors, with the floor among them."""
        return [entry for entry in self.entries if not entry.set_apart]

    @property
    def compared(self) -> list[LeaderboardEntry]:
        """The entries of the detectors that are not set apart."""
        return [entry for entry in self.listed if not entry.is_floor]

    @property
    def floor(self) -> LeaderboardEntry | None:
        """The entry of the audit's best shortcut, unless there is none or it is set apart."""
        return next((entry for entry in self.listed if entry.is_floor), None)

    @property
    def has_floor_run(self) -> bool:
        """True if the data has been audited, even if its floor is set apart."""
        return any(entry.is_floor for entry in self.entries)

    @property
    def shown(self) -> list[LeaderboardEntry]:
        """The entries to print: all of them, or those that `--only` names and the floor."""
        return [entry for entry in self.entries if not entry.hidden]

    @property
    def hidden(self) -> list[LeaderboardEntry]:
        return [entry for entry in self.entries if entry.hidden]

    @property
    def shown_listed(self) -> list[LeaderboardEntry]:
        return [entry for entry in self.listed if not entry.hidden]

    @property
    def shown_compared(self) -> list[LeaderboardEntry]:
        return [entry for entry in self.compared if not entry.hidden]

    @property
    def reference_summary(self) -> RunSummary | None:
        """The first results that there are, for what all runs share, such as their attacks."""
        return next((entry.summary for entry in self.entries if entry.summary), None)

    @property
    def higher_is_better(self) -> bool:
        """True if a higher headline is the better one."""
        return self.reference_summary is not None and self.reference_summary.higher_is_better

    @property
    def has_ranks(self) -> bool:
        return any(entry.rank for entry in self.entries)

    @property
    def audit(self) -> StoredAudit | None:
        """The findings of an audit of the data, if they are stored beside the runs."""
        return audit_beside(entry.run.jobs[0] for entry in self.entries)

    @property
    def caveats(self) -> list[str]:
        """The caveats of the whole leaderboard: those that all runs share, and an audit's leaks."""
        entries = self.compared or self.entries
        caveats_by_run = [entry.summary.caveats for entry in entries if entry.summary]
        caveats = []
        if caveats_by_run:
            for caveat in caveats_by_run[0]:
                if all(caveat in run_caveats for run_caveats in caveats_by_run):
                    caveats.append(caveat)
        for entry in self.entries:
            if entry.is_floor:
                caveats += entry.run.recipe.caveats
        return list(dict.fromkeys(caveats))

    def caveats_of(self, entry: LeaderboardEntry) -> list[str]:
        """Return the leaderboard's caveats, followed by any further ones of this entry."""
        entry_caveats = entry.summary.caveats if entry.summary else entry.run.recipe.caveats
        return list(dict.fromkeys(self.caveats + entry_caveats))

    @property
    def robustness(self) -> dict[str, pd.DataFrame]:
        """The rows of the robustness test by label, for each shown detector that has any."""
        return {
            entry.label: entry.summary.robustness
            for entry in self.shown_compared
            if entry.summary and len(entry.summary.robustness)
        }


def make_leaderboards(
    runs: Sequence[StoredRun], metrics: dict[str, Metric], chosen: Sequence[str] = ()
) -> list[Leaderboard]:
    """Return a leaderboard for each protocol, dataset and version of that dataset.

    They are sorted by protocol and dataset, and the most recently used version comes first.
    `chosen` names the metrics to measure besides the headline.
    """
    by_protocol_and_dataset: dict[tuple[str, str], list[LeaderboardEntry]] = defaultdict(list)
    with progress(transient=True) as show:
        for done, run in enumerate(runs):
            show("Measuring runs", done, len(runs))
            entry = _make_entry(run, metrics, chosen)
            by_protocol_and_dataset[run.recipe.protocol.name, run.recipe.dataset].append(entry)

    leaderboards = []
    for key in sorted(by_protocol_and_dataset):
        versions = _split_by_data_version(by_protocol_and_dataset[key])
        for position, entries in enumerate(versions):
            leaderboards.append(_make_leaderboard(entries, is_newest=position == 0))
    return leaderboards


def _split_by_data_version(entries: list[LeaderboardEntry]) -> list[list[LeaderboardEntry]]:
    """Return the entries of each version of the data, with the most recently used version first."""
    by_data_digest = defaultdict(list)
    for entry in entries:
        by_data_digest[entry.run.recipe.data_digest].append(entry)
    return sorted(by_data_digest.values(), key=_last_used, reverse=True)


def _last_used(entries: Sequence[LeaderboardEntry]) -> datetime:
    return max(last_used(job) for entry in entries for job in entry.run.jobs)


def _make_entry(
    run: StoredRun, metrics: dict[str, Metric], chosen: Sequence[str]
) -> LeaderboardEntry:
    """Evaluate a run and return its entry, which is set apart if the run itself has a problem."""
    entry = LeaderboardEntry(run, run.recipe.label, set_apart=run.problem)
    if entry.is_floor:  # the notes of its jobs name the shortcut that each fold uses
        shortcuts = sorted({shortcut for job in run.jobs for shortcut in job.record.notes})
        entry.label = f"{abbreviate(shortcuts)} alone"
    if not run.problem:
        try:
            entry.summary = summarise(run, metrics, Bootstrap(), chosen)
        except DamagedResult as error:
            entry.set_apart = f"edited: {error}"
        except UserError as error:
            # Without the run's path, the output is the same wherever the results are stored.
            entry.set_apart = str(error).replace(str(run.jobs[0].folder.parent), "")
    if entry.summary and np.isnan(entry.summary.signed_headline):
        entry.set_apart = "its headline is undefined"
    if run.recipe.incomplete and not entry.set_apart:
        entry.set_apart = f"incomplete: {run.recipe.incomplete}"
    if entry.summary and not entry.set_apart:
        entry.set_apart = entry.summary.table.headline.unranked_reason
    return entry


def _make_leaderboard(entries: list[LeaderboardEntry], *, is_newest: bool) -> Leaderboard:
    """Set apart the entries that cannot be compared, rank the others, and sort them all."""
    related = RelatedRuns([entry.run for entry in entries])
    for entry in entries:
        entry.variants = related.count_variants(entry.run.recipe)
        entry.variants_of_parts = related.count_variants_of_parts(entry.run.recipe)
        entry.superseded_parts = related.superseded_parts(entry.run.recipe)
    unsorted = Leaderboard(entries_to_show(entries), is_newest)
    _assign_ranks(unsorted)
    ordered = sorted(unsorted.entries, key=lambda entry: _sort_key(entry, unsorted))
    return Leaderboard(ordered, is_newest)


def _sort_key(entry: LeaderboardEntry, leaderboard: Leaderboard) -> tuple[float, float, str]:
    """Return the key that sorts entries by rank, headline and label, with those set apart last.

    The floor has no rank, so it is sorted into the best rank that has a worse headline than it.
    """
    if entry.set_apart:
        return np.inf, 0, entry.label
    headline = signed_headline(entry)
    rank = entry.rank or 1
    if entry.is_floor:
        worse_ranks = [
            other.rank or 1 for other in leaderboard.compared if signed_headline(other) > headline
        ]
        rank = min(worse_ranks, default=len(leaderboard.entries) + 1)
    return rank, headline, entry.label


def signed_headline(entry: LeaderboardEntry) -> float:
    """Return an entry's headline such that lower is better, or infinity if it has none."""
    return entry.summary.signed_headline if entry.summary else np.inf


def _assign_ranks(leaderboard: Leaderboard) -> None:
    """Set `rank`, `beaten_by` and `beats_floor` in the entries of the compared detectors.

    Several detectors get ranks only if the data can tell at least one pair of them apart.
    """
    entries = leaderboard.compared
    summaries = [entry.summary for entry in entries if entry.summary]
    if not summaries:
        return
    headlines = [summary.resampled for summary in summaries]
    has_enough_units = summaries[0].units >= MIN_UNITS_TO_COMPARE
    beats = who_beats_whom(headlines) if has_enough_units else np.zeros((len(entries),) * 2, bool)
    if len(entries) == 1 or beats.any():
        for entry, is_better in zip(entries, beats.T, strict=True):
            entry.beaten_by = [other.label for other in compress(entries, is_better)]
            entry.rank = 1 + len(entry.beaten_by)
    floor = leaderboard.floor
    if floor and floor.summary:
        verdicts = better_than(floor.summary.resampled, headlines)
        for entry, beats_floor in zip(entries, verdicts, strict=True):
            entry.beats_floor = has_enough_units and beats_floor
