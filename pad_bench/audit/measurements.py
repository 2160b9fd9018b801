"""What an audit measures of a dataset. It is cached, so that later runs get their floor."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pad_bench.api import Sample
from pad_bench.audit import cues as measuring
from pad_bench.audit.cues import CUES, Cues, measure_cues
from pad_bench.cache.entries import CacheMiss, read_block, write_entry
from pad_bench.cache.folders import entry_file
from pad_bench.keys.syntax import source_digest
from pad_bench.planning.benchmark import Benchmark
from pad_bench.preprocessing import similarity
from pad_bench.preprocessing.similarity import Thumbnails, similarity_groups
from pad_bench.storage import digest


class Measurements(NamedTuple):
    cues: Cues
    copy_groups: dict[str, int]
    """Each sample's group by id. The samples of one group are all but the same picture."""


def measure(
    samples: Sequence[Sample], digests: Mapping[str, str], frames: int, data_digest: str
) -> tuple[Measurements, Thumbnails]:
    cues = measure_cues(samples, digests, frames)
    thumbnails = Thumbnails.of(samples, digests)
    groups = similarity_groups(thumbnails, np.ones(len(thumbnails.samples), bool)).copies
    grouped = [sample.id for sample in thumbnails.samples]
    arrays = {"has_face": cues.has_face, "groups": groups, **cues.features}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, ids=cues.ids, grouped=grouped, **arrays)
    write_entry(_file(data_digest), [buffer.getvalue()])
    return Measurements(cues, dict(zip(grouped, groups.tolist(), strict=True))), thumbnails


def is_audited(benchmark: Benchmark) -> bool:
    return _file(benchmark.data_digest).exists()


def measurements_of(benchmark: Benchmark) -> Measurements:
    """Those of the audit of this data. They are made again if the cache has lost them."""
    try:
        block = read_block(_file(benchmark.data_digest))
    except CacheMiss:
        samples, frames = benchmark.dataset.samples, benchmark.protocol.frames
        return measure(samples, benchmark.digests, frames, benchmark.data_digest)[0]
    with np.load(io.BytesIO(block)) as stored:
        features = {cue: stored[cue] for cue in CUES}
        cues = Cues(stored["ids"].tolist(), features, stored["has_face"])
        groups = zip(stored["grouped"].tolist(), stored["groups"].tolist(), strict=True)
        return Measurements(cues, dict(groups))


def _file(data_digest: str) -> Path:
    sources = source_digest(Path(str(module.__file__)) for module in (measuring, similarity))
    return entry_file("audits", digest([data_digest, sources]), ".audit")
