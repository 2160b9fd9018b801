"""Stores the scores of a job's test sets under a treatment, such as a blur or the control.

They are kept in a folder within the job's own, one folder for each kind of test.
"""

import shutil
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, ValidationError

from pad_bench.api import Sample
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.results.store import DamagedResult, StoredJob
from pad_bench.scores.stored import write_scores
from pad_bench.storage import atomically, file_digest, slug

Kind = Literal["robustness", "control"]
INDEX_FILE = "index.json"


class Index(BaseModel):
    """The list of the score files in one such folder."""

    key: str
    """The key of the job whose model gave the scores."""
    settings: str
    """A digest of the code and the options of the treatments, which shows if they have changed."""
    files: dict[str, dict[str, str]]
    """The name of each score file, by treatment and then by test set."""
    checksums: dict[str, str]
    notes: dict[str, str] = {}
    """For the control: a description of what was done to imitate each species."""


def write_treated(
    job: StoredJob,
    kind: Kind,
    settings: str,
    sets: Mapping[tuple[str, str], tuple[Sequence[Sample], FrameScores]],
    notes: Mapping[str, str] | None = None,
) -> None:
    """Replace the job's folder of this kind. A key of `sets` is a treatment and a test set."""
    recipe = job.recipe
    index = Index(
        key=recipe.key, settings=settings, files={}, checksums={}, notes=dict(notes or {})
    )
    with atomically(job.folder / kind, durable=True) as folder:
        folder.mkdir()
        for (treatment, test_set), (samples, scores) in sets.items():
            name = f"{slug(treatment)}-{job.record.test_sets[test_set].test}"
            write_scores(folder / name, samples, scores, simulated=recipe.simulated)
            index.files.setdefault(treatment, {})[test_set] = name
            index.checksums[name] = file_digest(folder / name)
        text = index.model_dump_json(indent=2) + "\n"
        (folder / INDEX_FILE).write_text(text, "utf-8", newline="\n")
        shutil.rmtree(job.folder / kind, ignore_errors=True)


def read_treated(job: StoredJob, kind: Kind) -> Index | None:
    """Return the index, or None if the test was not run. Raises `DamagedResult` after an edit."""
    folder = job.folder / kind
    if not (folder / INDEX_FILE).exists():
        return None
    try:
        index = Index.model_validate_json((folder / INDEX_FILE).read_bytes())
        names = {name for files in index.files.values() for name in files.values()}
        is_intact = all(file_digest(folder / name) == index.checksums.get(name) for name in names)
    except (OSError, ValidationError):
        is_intact = False
    if not is_intact or index.key != job.recipe.key:
        raise DamagedResult(f"its {kind} scores have been changed")
    return index


def is_current(job: StoredJob, kind: Kind, settings: str) -> bool:
    """Tell whether the job has intact scores of this kind that were made with these settings."""
    try:
        index = read_treated(job, kind)
    except DamagedResult:
        return False
    return index is not None and index.settings == settings
