"""Tells when a job was last used. That decides which version of the data or code is current."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pad_bench.results.record import Recipe
from pad_bench.results.store import StoredJob, job_folders, readable_jobs
from pad_bench.storage import write_text

USED_AGAIN = "used-again.txt"


def last_used(job: StoredJob) -> datetime:
    """Return when the job finished, or when a command last came back to it from another version."""
    with suppress(OSError, ValueError, TypeError):
        text = (job.folder / USED_AGAIN).read_text(encoding="utf-8")
        return max(datetime.fromisoformat(text.strip()), job.record.finished)
    return job.record.finished


def mark_as_current(one_job_of_each_run: Iterable[StoredJob]) -> None:
    """Record that a command has used these runs, where another version was used more recently.

    When the user undoes an edit to the data, the protocol or a detector, the earlier jobs are
    reused. No new job is stored then, so nothing else would show that their version is current.
    """
    by_leaderboard: dict[Path, list[StoredJob]] = defaultdict(list)
    for job in one_job_of_each_run:
        by_leaderboard[job.folder.parent.parent].append(job)
    for folder, jobs in by_leaderboard.items():
        stored = [(other.recipe, last_used(other)) for other in readable_jobs(job_folders(folder))]
        for job in jobs:
            own = [used for recipe, used in stored if recipe.run_key == job.recipe.run_key]
            others = [used for recipe, used in stored if _is_other_version(recipe, job.recipe)]
            if own and others and max(others) > max(own):
                write_text(job.folder / USED_AGAIN, datetime.now(UTC).isoformat() + "\n")


def _is_other_version(one: Recipe, other: Recipe) -> bool:
    if one.data_digest != other.data_digest or one.rules_digest != other.rules_digest:
        return True
    return one.configuration == other.configuration and one.version != other.version
