"""Stores a job's result, whole or not at all."""

import json
import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

from pad_bench.api import Sample
from pad_bench.results.record import Recipe, Record, ScoredSet
from pad_bench.results.store import RECORD, seal_of
from pad_bench.scores.stored import write_scores
from pad_bench.splits.protocol import AS_DISTRIBUTED
from pad_bench.storage import atomically, file_digest, slug

LIBRARIES = (
    *("padbench", "torch", "timm", "numpy", "pillow", "av", "facenet-pytorch"),
    *("scikit-learn", "scikit-image", "onnxruntime"),
)
FrameScores = dict[str, dict[int, float]]
"""Each sample's scores by frame number."""


class ModelScores(NamedTuple):
    """Test sets under one treatment. `scores` also has the dev set under it."""

    tests: Mapping[str, Sequence[Sample]]
    scores: FrameScores
    as_distributed: bool = False
    """These are the unranked twins of an equalised protocol's test sets."""
    face: int | None = None
    model: str | None = None
    crop_size: int | None = None


def write_result(
    target: Path, recipe: Recipe, dev: Sequence[Sample], views: Sequence[ModelScores], **fields: Any
) -> None:
    """`fields` are the record's. Those of a training may be left out where there was none."""
    untrained = {"device": "unknown", "seconds": {}, "trained_on": {}, "left_out": [], "model": ""}
    test_sets: dict[str, ScoredSet] = {}
    with atomically(target, durable=True) as folder:
        folder.mkdir()
        for index, view in enumerate(views):
            dev_file = f"dev-{view.face}px.csv" if view.face else f"dev{'-equalised' * index}.csv"
            files = {dev_file: dev}
            for name, samples in view.tests.items():
                if view.as_distributed:
                    name += AS_DISTRIBUTED
                file = (
                    "test.csv" if name == "test" else f"test-{len(test_sets) + 1}-{slug(name)}.csv"
                )
                test_sets[name] = ScoredSet(
                    test=file,
                    dev=dev_file,
                    face=view.face,
                    model=view.model,
                    crop_size=view.crop_size,
                )
                files[file] = samples
            for file, samples in files.items():
                write_scores(folder / file, samples, view.scores, simulated=recipe.simulated)
        record = Record(
            **{**untrained, "notes": [], "warnings": [], **fields},
            recipe=recipe,
            finished=datetime.now(UTC),
            versions=_versions(),
            test_sets=dict(sorted(test_sets.items())),
            checksums={file.name: file_digest(file) for file in sorted(folder.iterdir())},
        )
        record = record.model_copy(update={"seal": seal_of(json.loads(record.model_dump_json()))})
        (folder / RECORD).write_text(record.model_dump_json(indent=2) + "\n", "utf-8", newline="\n")


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
