"""Writes a `JobSpec` as JSON, and reads it back.

A job may have a million samples, and its GPU is idle while they are read. So they are stored as
columns, in which a value that repeats is stored, and later built, only once.
"""

import json
from collections.abc import Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from pad_bench.api import Box, Sample
from pad_bench.api.samples import Attempt, live_photos_of
from pad_bench.execution.job_spec import JobSpec
from pad_bench.garbage import collection_paused
from pad_bench.preprocessing.crop_cache import FrameList
from pad_bench.splits.fold import unique_samples

_SPEC = TypeAdapter(JobSpec)


@collection_paused()
def spec_as_json(spec: JobSpec) -> str:
    fold = spec.job.fold
    samples = unique_samples(fold.train, fold.dev, *fold.tests.values())
    position = {sample.id: index for index, sample in enumerate(samples)}

    def positions(members: list[Sample]) -> list[int]:
        return [position[sample.id] for sample in members]

    empty_fold = replace(fold, train=[], dev=[], tests={})
    rest = replace(spec, job=replace(spec.job, fold=empty_fold), digests={}, frame_lists={})
    content = {
        "spec": _SPEC.dump_json(rest).decode(),
        "train": positions(fold.train),
        "dev": positions(fold.dev),
        "tests": {name: positions(members) for name, members in fold.tests.items()},
        **_as_columns(samples, spec),
    }
    if live_photos := live_photos_of(samples):
        content["live_photos"] = _as_columns(live_photos, spec)
        content["attempts"] = [
            (each.document_id, each.live_photo.id) for each in samples if isinstance(each, Attempt)
        ]
    return json.dumps(content, separators=(",", ":"))


@collection_paused()
def spec_from_json(text: bytes) -> JobSpec:
    content = json.loads(text)
    samples, digests, frame_lists = _from_columns(content)
    if "attempts" in content:
        live_photos, live_digests, live_frame_lists = _from_columns(content["live_photos"])
        digests |= live_digests
        frame_lists |= live_frame_lists
        photo_by_id = {photo.id: photo for photo in live_photos}
        samples = [
            Attempt.of(sample, document_id, photo_by_id[live_id])
            for sample, (document_id, live_id) in zip(samples, content["attempts"], strict=True)
        ]

    def members(positions: list[int]) -> list[Sample]:
        return [samples[position] for position in positions]

    spec = _SPEC.validate_json(content["spec"])
    fold = replace(
        spec.job.fold,
        train=members(content["train"]),
        dev=members(content["dev"]),
        tests={name: members(positions) for name, positions in content["tests"].items()},
    )
    return replace(spec, job=replace(spec.job, fold=fold), digests=digests, frame_lists=frame_lists)


def _as_columns(samples: list[Sample], spec: JobSpec) -> dict[str, Any]:
    return {
        "id": [sample.id for sample in samples],
        "digest": [spec.digests[sample.id] for sample in samples],
        "path": [str(sample.path) for sample in samples],
        "species": _encoded(sample.species for sample in samples),
        "subjects": _encoded(tuple(sample.subjects) for sample in samples),
        "split": _encoded(sample.split for sample in samples),
        "attributes": _encoded(tuple(sample.attributes.items()) for sample in samples),
        "face": _encoded(sample.face for sample in samples),
        "face_frame": _encoded(sample.face_frame for sample in samples),
        "frames": _encoded(spec.frame_lists.get(sample.id, ()) for sample in samples),
    }


def _from_columns(
    content: dict[str, Any],
) -> tuple[list[Sample], dict[str, str], dict[str, FrameList]]:
    """Return the samples of `_as_columns`, and their digests and frames by id."""

    def decoded(name: str, build: Any = None) -> list[Any]:
        values, codes = content[name]
        values = list(map(build, values)) if build else values
        return [values[code] for code in codes]

    ids = content["id"]
    columns = [  # in the order of the fields of `Sample`
        ids,
        map(Path, content["path"]),
        decoded("species"),
        decoded("subjects", tuple),
        decoded("split"),
        decoded("attributes", dict),
        decoded("face", lambda face: face if isinstance(face, str) else Box(*face)),
        decoded("face_frame", lambda size: size and tuple(size)),
    ]
    frame_lists = decoded("frames", lambda frames: tuple(map(tuple, frames)))
    return (
        list(map(Sample, *columns)),
        dict(zip(ids, content["digest"], strict=True)),
        dict(zip(ids, frame_lists, strict=True)),
    )


def _encoded(values: Iterable[Hashable]) -> tuple[list[Hashable], list[int]]:
    """Return the distinct values, and the position of each of the values among those."""
    code_by_value: dict[Hashable, int] = {}
    codes = [code_by_value.setdefault(value, len(code_by_value)) for value in values]
    return list(code_by_value), codes
