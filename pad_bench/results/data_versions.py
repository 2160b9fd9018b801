"""Tells which version of a dataset is the current one: that which was used last."""

from contextlib import suppress
from datetime import UTC, datetime

from pad_bench.results.store import DamagedResult, StoredJob, job_folders, read_record
from pad_bench.storage import write_text

USED_AGAIN = "used-again.txt"


def last_used(result: StoredJob) -> datetime:
    """When the job finished, or when a command last came back to its data from another version."""
    with suppress(OSError, ValueError, TypeError):
        text = (result.folder / USED_AGAIN).read_text(encoding="utf-8")
        return max(datetime.fromisoformat(text.strip()), result.record.finished)
    return result.record.finished


def mark_as_current(result: StoredJob) -> None:
    """After an edit to the data is undone, its jobs are all done, and no new one would say so."""
    used, data = last_used(result), result.record.recipe.data_digest
    for folder in job_folders(result.folder.parent.parent):
        with suppress(DamagedResult):
            other = StoredJob(folder, read_record(folder))
            if other.record.recipe.data_digest != data and last_used(other) > used:
                write_text(result.folder / USED_AGAIN, datetime.now(UTC).isoformat() + "\n")
                return
