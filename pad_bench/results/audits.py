"""Keeps an audit's findings: in the cache, and beside the runs on that data.

The copy in a results folder lets a site or a report give the audit's verdict on any machine.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from pad_bench.cache.entries import CacheMiss, read_block, write_entry
from pad_bench.cache.folders import entry_file
from pad_bench.results.store import StoredJob, results_folder_of
from pad_bench.storage import digest, write_text


class StoredFinding(BaseModel, frozen=True):
    """How well one cue tells one species from the bona fide samples."""

    dataset: str
    cue: str
    attack: str
    verdict: str
    auc: float | None = None
    low: float | None = None
    high: float | None = None
    detail: str = ""


class StoredAudit(BaseModel, frozen=True):
    """The findings on one version of some data. A leak belongs to a split, so the floor has it."""

    data_digest: str
    findings: list[StoredFinding]

    def with_verdict(self, verdict: str) -> list[StoredFinding]:
        return [finding for finding in self.findings if finding.verdict == verdict]


def cache_audit(audit: StoredAudit) -> None:
    write_entry(_cache_file(audit.data_digest), [audit.model_dump_json().encode()])


def cached_audit(data_digest: str) -> StoredAudit | None:
    """Return the findings of this machine's last audit of the data, if the cache has them."""
    try:
        return StoredAudit.model_validate_json(read_block(_cache_file(data_digest)))
    except CacheMiss:
        return None


def store_audit(audit: StoredAudit, leaderboard_folder: Path) -> None:
    """Write the findings to the folder that holds the runs of one protocol on that data."""
    text = audit.model_dump_json(indent=1, exclude_defaults=True)
    write_text(leaderboard_folder / _file_name(audit.data_digest), text + "\n")


def audit_beside(jobs: Iterable[StoredJob]) -> StoredAudit | None:
    """Return the findings on some jobs' data, from beside them or beside another protocol's."""
    for job in jobs:
        name = _file_name(job.recipe.data_digest)
        files = [job.folder.absolute().parent.parent / name]
        if results := results_folder_of(job):
            files += sorted(results.glob(f"*/*/{name}"))
        for file in files:
            with suppress(OSError, ValidationError):
                return StoredAudit.model_validate_json(file.read_bytes())
    return None


def _file_name(data_digest: str) -> str:
    return f"audit-{data_digest[:12]}.json"


def _cache_file(data_digest: str) -> Path:
    return entry_file("audits", digest([data_digest, "findings"]), ".audit")
