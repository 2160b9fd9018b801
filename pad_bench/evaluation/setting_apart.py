"""Decides which of a board's entries can be compared, and gives each a label of its own."""

from collections import Counter, defaultdict
from collections.abc import Callable

from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.results.last_use import last_used
from pad_bench.results.store import StoredJob

LABEL_MARKS: tuple[Callable[[StoredJob], str], ...] = (
    lambda job: job.recipe.preset,
    lambda job: f"version {job.recipe.protocol.version}",
    lambda job: f"{job.record.finished:%Y-%m-%d %H:%M} UTC",
    lambda job: job.recipe.run_key[:6],
)
"""What may tell apart runs that have one label. Each is tried only if the earlier ones do not."""


def entries_to_show(entries: list[LeaderboardEntry]) -> list[LeaderboardEntry]:
    """All but the outdated floors. Those that cannot be compared get their reason."""
    entries = sorted(entries, key=lambda entry: entry.run.jobs[0].record.finished)
    # Of several floors for the same rules, the latest stands.
    floors = {entry.run.recipe.rules: entry for entry in entries if entry.is_floor}
    entries = [*(entry for entry in entries if not entry.is_floor), *floors.values()]
    _set_replaced_apart(entries)
    _set_outdated_apart(entries)
    _keep_most(entries, "other rules under this protocol's name", lambda e: e.run.recipe.rules)
    _keep_most(entries, "other samples or labels", lambda e: e.summary and e.summary.samples)
    _set_older_code_apart(entries)
    for mark in LABEL_MARKS:
        _tell_apart(entries, mark)
    return entries


def _set_replaced_apart(oldest_first: list[LeaderboardEntry]) -> None:
    """Scores that are entered again under a name replace the earlier ones."""
    entered_later: set[tuple[str, str]] = set()
    for entry in reversed(oldest_first):
        recipe = entry.run.recipe
        if recipe.role != "entered":
            continue
        if (recipe.detector, recipe.rules) in entered_later:
            entry.label += " (replaced)"
            entry.set_apart = "later scores were entered under this name"
        entered_later.add((recipe.detector, recipe.rules))


def _set_older_code_apart(entries: list[LeaderboardEntry]) -> None:
    """Of the runs that differ only in the detector's code, rank the one that was used last.

    A run with a name of its own has another label, so two versions can still be compared. If the
    last run cannot be ranked, such as for a missing fold, the one before it keeps its place.
    """
    versions = defaultdict(list)
    for entry in entries:
        if entry.run.recipe.role == "detector":
            versions[entry.label, entry.run.recipe.configuration].append(entry)
    for group in versions.values():
        group.sort(key=lambda entry: max(map(last_used, entry.run.jobs)))
        rankable = [index for index, entry in enumerate(group) if not entry.set_apart]
        current = max(rankable, default=len(group) - 1)
        for index, entry in enumerate(group):
            if entry.run.recipe.source_digest == group[current].run.recipe.source_digest:
                continue
            entry.label += " (older code)" if index < current else " (newer code)"
            if not entry.set_apart:
                entry.set_apart = "the detector's code has changed since this run"


def _set_outdated_apart(entries: list[LeaderboardEntry]) -> None:
    """A user's protocol file keeps its version when padbench's own rules change, so both count."""

    def version(entry: LeaderboardEntry) -> tuple[int, int]:
        return entry.run.recipe.protocol.version, entry.run.jobs[0].record.format

    candidates = [entry for entry in entries if not entry.set_apart]
    runs = [entry for entry in candidates if not entry.is_floor] or candidates
    newest = max(map(version, runs), default=(0, 0))
    for entry in candidates:
        if version(entry)[0] != newest[0]:
            entry.set_apart = f"version {version(entry)[0]} of the protocol, not {newest[0]}"
        elif version(entry) != newest and not entry.is_floor:
            entry.set_apart = "an earlier padbench ran it, under other rules"


def _tell_apart(entries: list[LeaderboardEntry], mark: Callable[[StoredJob], str]) -> None:
    """Add a mark to labels that are alike, where it differs among them."""
    marks = defaultdict(set)
    for entry in entries:
        marks[entry.label].add(mark(entry.run.jobs[0]))
    for entry in entries:
        if len(marks[entry.label]) > 1:
            entry.label += f" ({mark(entry.run.jobs[0])})"


def _keep_most(
    entries: list[LeaderboardEntry], reason: str, trait: Callable[[LeaderboardEntry], object]
) -> None:
    """Set apart all that differ from most runs, or on a tie, from the latest."""
    candidates = [entry for entry in entries if not entry.set_apart]
    candidates.sort(key=lambda entry: entry.run.jobs[0].record.finished, reverse=True)
    voters = [entry for entry in candidates if not entry.is_floor] or candidates
    for most, _ in Counter(map(trait, voters)).most_common(1):
        for entry in candidates:
            if trait(entry) != most:
                entry.set_apart = reason
