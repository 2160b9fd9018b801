"""A job's test sets scored again under some treatment, kept in a folder within its own."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from pad_bench.api import Sample
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.results.store import DamagedResult, StoredJob
from pad_bench.scores.stored import write_scores
from pad_bench.storage import atomically, file_digest, slug

Kind = Literal["robustness", "control"]
INDEX = "index.json"


class Index(BaseModel):
    key: str
    """Of the job whose model scored them."""
    settings: str
    files: dict[str, dict[str, str]]
    """By treatment and test set."""
    checksums: dict[str, str]
    notes: dict[str, str] = {}


def write_treated(
    result: StoredJob,
    kind: Kind,
    settings: str,
    sets: Mapping[tuple[str, str], tuple[Sequence[Sample], FrameScores]],
    notes: Mapping[str, str] | None = None,
) -> None:
    """`sets` goes by treatment and test set."""
    recipe = result.record.recipe
    index = Index(
        key=recipe.key, settings=settings, files={}, checksums={}, notes={**(notes or {})}
    )
    with atomically(result.folder / kind, durable=True) as folder:
        folder.mkdir()
        for (treatment, test_set), (samples, scores) in sets.items():
            name = f"{slug(treatment)}-{result.record.test_sets[test_set].test}"
            write_scores(folder / name, samples, scores, simulated=recipe.simulated)
            index.files.setdefault(treatment, {})[test_set] = name
            index.checksums[name] = file_digest(folder / name)
        (folder / INDEX).write_text(index.model_dump_json(indent=2) + "\n", "utf-8", newline="\n")
        shutil.rmtree(result.folder / kind, ignore_errors=True)


def read_treated(result: StoredJob, kind: Kind) -> Index | None:
    folder = result.folder / kind
    if not (folder / INDEX).exists():
        return None
    try:
        index = Index.model_validate_json((folder / INDEX).read_bytes())
        names = {name for files in index.files.values() for name in files.values()}
        whole = all(file_digest(folder / name) == index.checksums.get(name) for name in names)
    except (OSError, ValidationError):
        whole = False
    if not whole or index.key != result.record.recipe.key:
        raise DamagedResult(f"its {kind} scores have been changed")
    return index


def is_current(result: StoredJob, kind: Kind, settings: str) -> bool:
    with suppress(DamagedResult):
        index = read_treated(result, kind)
        return index is not None and index.settings == settings
    return False
