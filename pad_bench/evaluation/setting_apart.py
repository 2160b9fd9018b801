"""Decides which entries of a leaderboard can be compared, and gives each a unique label."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.results.last_use import last_used
from pad_bench.results.store import StoredJob

LABEL_SUFFIXES: tuple[Callable[[StoredJob], str], ...] = (
    lambda job: job.recipe.preset,
    lambda job: f"version {job.recipe.protocol.version}",
    lambda job: f"{job.record.finished:%Y-%m-%d %H:%M} UTC",
    lambda job: job.recipe.run_key[:6],
)
"""The suffixes that can tell apart runs with the same label, in the order in which to try them."""


class _Version(NamedTuple):
    """The version of the rules that a run followed.

    A user's protocol file keeps its version when padbench's own rules change, so the format of the
    record counts too.
    """

    protocol: int
    record_format: int


def entries_to_show(entries: list[LeaderboardEntry]) -> list[LeaderboardEntry]:
    """Return the entries of one leaderboard, without the floors that a later audit has replaced.

    This also changes the entries: it sets apart those that cannot be compared with the others, and
    extends their labels until each is unique.
    """
    oldest_first = sorted(entries, key=_finished)
    detectors = [entry for entry in oldest_first if not entry.is_floor]
    latest_floor_by_rules = {
        entry.run.recipe.rules_digest: entry for entry in oldest_first if entry.is_floor
    }
    entries = [*detectors, *latest_floor_by_rules.values()]
    _set_replaced_apart(entries)
    _set_outdated_apart(entries)
    _set_older_crops_apart(entries)
    _set_minority_apart(entries, _rules, "its protocol has the same name but different rules")
    _set_minority_apart(
        entries, _samples_digest, "its samples or labels differ from those of the other runs"
    )
    _set_other_versions_apart(entries)
    for suffix_of in LABEL_SUFFIXES:
        _extend_equal_labels(entries, suffix_of)
    return entries


def _set_replaced_apart(oldest_first: list[LeaderboardEntry]) -> None:
    """Set apart the scores from `padbench enter` that were entered again under the same name."""
    entered_later: set[tuple[str, str]] = set()
    for entry in reversed(oldest_first):
        recipe = entry.run.recipe
        if recipe.role != "entered":
            continue
        if (recipe.detector, recipe.rules_digest) in entered_later:
            entry.label += " (replaced)"
            entry.set_apart = "later scores were entered under this name"
        entered_later.add((recipe.detector, recipe.rules_digest))


def _set_outdated_apart(entries: list[LeaderboardEntry]) -> None:
    """Set apart the entries whose version differs from the newest one that a detector has."""
    candidates = [entry for entry in entries if not entry.set_apart]
    if not candidates:
        return
    newest = max(_version(entry) for entry in _detectors_or_else_floors(candidates))
    for entry in candidates:
        version = _version(entry)
        if version.protocol != newest.protocol:
            entry.set_apart = f"version {version.protocol} of the protocol, not {newest.protocol}"
        elif version.record_format != newest.record_format and not entry.is_floor:
            entry.set_apart = "an earlier padbench ran it, under other rules"


def _set_older_crops_apart(entries: list[LeaderboardEntry]) -> None:
    """Set apart the detectors that ran on an older version of the crops than another detector.

    They may have lost other faces. Entered scores were made without padbench's crops.
    """
    detectors = [entry for entry in entries if entry.run.recipe.uses_crops and not entry.set_apart]
    newest = max((entry.run.recipe.crop_version for entry in detectors), default=0)
    for entry in detectors:
        if entry.run.recipe.crop_version < newest:
            entry.label += " (older crops)"
            entry.set_apart = "an earlier padbench found and cropped its faces"


def _set_minority_apart(
    entries: list[LeaderboardEntry], trait: Callable[[LeaderboardEntry], object], reason: str
) -> None:
    """Set apart the entries whose trait is not the most common one. The latest run breaks a tie."""
    candidates = [entry for entry in entries if not entry.set_apart]
    if not candidates:
        return
    candidates.sort(key=_last_used, reverse=True)
    # All versions of a detector's code share one vote, or the older ones could outvote the newest.
    voters = dict.fromkeys(
        (trait(entry), entry.label, entry.run.recipe.configuration)
        for entry in _detectors_or_else_floors(candidates)
    )
    votes = Counter(voted_trait for voted_trait, _, _ in voters)
    most_common_trait, _ = votes.most_common(1)[0]
    for entry in candidates:
        if trait(entry) != most_common_trait:
            entry.set_apart = reason


def _set_other_versions_apart(entries: list[LeaderboardEntry]) -> None:
    """Among the versions of one run (see `Recipe.version`), set apart all but the last used.

    A run with a name of its own has another label, so two versions can still be compared. If the
    last run cannot be ranked, for example because it lacks a fold, the one before it is ranked.
    """
    by_label_and_configuration = defaultdict(list)
    for entry in entries:
        if entry.run.recipe.role in ("detector", "fused"):
            by_label_and_configuration[entry.label, entry.run.recipe.configuration].append(entry)
    for versions in by_label_and_configuration.values():
        versions.sort(key=_last_used)
        rankable_positions = [index for index, entry in enumerate(versions) if not entry.set_apart]
        current_position = max(rankable_positions, default=len(versions) - 1)
        current = versions[current_position].run.recipe
        for position, entry in enumerate(versions):
            if entry.run.recipe.version == current.version:
                continue
            age = "older" if position < current_position else "newer"
            if entry.run.recipe.source_digest == current.source_digest:
                entry.label += f" ({age} run)"
                reason = "a later run has taken this name"
            else:
                entry.label += f" ({age} code)"
                reason = "the detector's code has changed since this run"
            entry.set_apart = entry.set_apart or reason


def _extend_equal_labels(
    entries: list[LeaderboardEntry], suffix_of: Callable[[StoredJob], str]
) -> None:
    """Add a suffix to the entries that share a label, unless it would be the same for them all."""
    suffixes_by_label = defaultdict(set)
    for entry in entries:
        suffixes_by_label[entry.label].add(suffix_of(entry.run.jobs[0]))
    for entry in entries:
        if len(suffixes_by_label[entry.label]) > 1:
            entry.label += f" ({suffix_of(entry.run.jobs[0])})"


def _detectors_or_else_floors(entries: list[LeaderboardEntry]) -> list[LeaderboardEntry]:
    """Return the entries that the others must agree with. Floors count only if they are alone."""
    return [entry for entry in entries if not entry.is_floor] or entries


def _finished(entry: LeaderboardEntry) -> datetime:
    return entry.run.jobs[0].record.finished


def _last_used(entry: LeaderboardEntry) -> datetime:
    return max(last_used(job) for job in entry.run.jobs)


def _version(entry: LeaderboardEntry) -> _Version:
    return _Version(entry.run.recipe.protocol.version, entry.run.jobs[0].record.format)


def _rules(entry: LeaderboardEntry) -> str:
    return entry.run.recipe.rules_digest


def _samples_digest(entry: LeaderboardEntry) -> str | None:
    return entry.summary.samples_digest if entry.summary else None
