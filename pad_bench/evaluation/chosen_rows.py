"""Hides the rows of finished leaderboards that `--only` does not name.

Hiding comes after ranking, and a hidden entry stays in `Leaderboard.entries`. So the ranks, the
caveats and the floor are those of the whole leaderboard, whichever rows are shown.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pad_bench.api import UserError, unknown_name_error
from pad_bench.console import abbreviate, note
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.evaluation.published import PublishedResult
from pad_bench.results.store import job_folders, readable_jobs
from pad_bench.storage import expand_user

WithPublished = tuple[Leaderboard, list[PublishedResult]]


def choose_rows(
    leaderboards: Sequence[WithPublished], only: Sequence[str | Path]
) -> list[WithPublished]:
    """Return the leaderboards that have a run of `only`, with their other rows hidden.

    A published result is kept if `only` has its method's name.
    """
    methods = {result.method for _, published in leaderboards for result in published}
    names = [str(run) for run in only]
    run_keys = set()
    for name in names:
        entries = _entries_meant(name, [leaderboard for leaderboard, _ in leaderboards])
        if not entries and name not in methods:
            raise _no_such_row_error(name, leaderboards)
        run_keys |= {_identity(entry) for entry in entries}

    chosen = []
    for leaderboard, published in leaderboards:
        if run_keys.isdisjoint(map(_identity, leaderboard.entries)):
            continue
        entries = [
            replace(
                entry, hidden=_identity(entry) not in run_keys and entry is not leaderboard.floor
            )
            for entry in leaderboard.entries
        ]
        kept = [result for result in published if result.method in names]
        hidden_published = len(published) - len(kept)
        chosen.append(
            (replace(leaderboard, entries=entries, hidden_published=hidden_published), kept)
        )
    if not chosen:
        raise UserError("--only names published results alone. Name a stored run as well.")
    if left_out := len(leaderboards) - len(chosen):
        note(f"Left out {left_out} of {len(leaderboards)} leaderboards, which lack these runs.")
    return chosen


def _identity(entry: LeaderboardEntry) -> str:
    return entry.run.recipe.run_key


def _entries_meant(run: str, leaderboards: Sequence[Leaderboard]) -> list[LeaderboardEntry]:
    """Return a folder's entries, or the one on each leaderboard for `NAME` or `FOLDER/NAME`."""
    named = [entry for board in leaderboards for entry in _entry_called(run, board.entries)]
    if named or not run:
        return named
    path = expand_user(run)
    if in_folder := _run_keys_in(path):
        entries = [entry for leaderboard in leaderboards for entry in leaderboard.entries]
        return [entry for entry in entries if _identity(entry) in in_folder]
    if len(path.parts) == 1:
        return []
    in_folder = _run_keys_in(path.parent)
    for leaderboard in leaderboards:
        candidates = [entry for entry in leaderboard.entries if _identity(entry) in in_folder]
        named += _entry_called(path.name, candidates)
    return named


def _run_keys_in(folder: Path) -> set[str]:
    return {job.recipe.run_key for job in readable_jobs(job_folders(folder))}


def _entry_called(name: str, entries: list[LeaderboardEntry]) -> list[LeaderboardEntry]:
    """Return a list with the one entry of a leaderboard that a name means, or an empty list."""
    matches = [entry for entry in entries if entry.label == name]
    if not matches:
        matches = [entry for entry in entries if entry.run.recipe.is_called(name)]
    matches = [entry for entry in matches if not entry.set_apart] or matches
    if len(matches) > 1:
        recipe = matches[0].run.recipe
        labels = abbreviate([f'  "{entry.label}"' for entry in matches], 20, "\n")
        raise UserError(
            f"{name!r} fits {len(matches)} runs of {recipe.protocol.name} on {recipe.dataset}:\n"
            f"{labels}\nGive --only the text in quotes, once for each row to show."
        )
    return matches


def _no_such_row_error(name: str, leaderboards: Sequence[WithPublished]) -> UserError:
    labels = set()
    for leaderboard, published in leaderboards:
        labels |= {entry.label for entry in leaderboard.entries if not entry.is_floor}
        labels |= {result.method for result in published}
    error = unknown_name_error("run", name, sorted(labels))
    if "," in name:  # a label can have commas, so they cannot separate names
        return UserError(f"{error} For several rows, repeat --only.")
    return error
