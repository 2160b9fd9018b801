"""Takes the measurements of an audit, and caches them.

The cache lets later runs on the same data store their floor without another audit.
"""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pad_bench.api import Sample
from pad_bench.audit import cues as cues_module
from pad_bench.audit.cues import CUES, Cues, measure_cues
from pad_bench.cache.entries import CacheMiss, read_block, write_entry
from pad_bench.cache.folders import entry_file
from pad_bench.keys.syntax import source_digest
from pad_bench.media import encoding
from pad_bench.media.digests import content_digests
from pad_bench.planning.benchmark import Benchmark
from pad_bench.preprocessing import crop_cache, similarity
from pad_bench.preprocessing.similarity import Thumbnails, similarity_groups
from pad_bench.storage import digest


class Measurements(NamedTuple):
    """What an audit measures of a dataset, whichever protocol is used."""

    cues: Cues
    copy_groups: dict[str, int]
    """The number of each sample's group, by id. A group's pictures are nearly identical."""


def measure_and_cache(
    samples: Sequence[Sample], digests: Mapping[str, str], frames: int, data_digest: str
) -> tuple[Measurements, Thumbnails]:
    """Return the measurements, and the thumbnails by which the copies were found.

    The measurements are also written to the cache, under the digest of the data.
    """
    cues = measure_cues(samples, digests, frames)
    thumbnails = Thumbnails.from_samples(samples, digests)
    every_sample = np.ones(len(thumbnails.samples), bool)
    groups = similarity_groups(thumbnails, every_sample).copies
    grouped_ids = [sample.id for sample in thumbnails.samples]

    arrays = {"has_face": cues.has_face, "groups": groups, **cues.features}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, ids=cues.ids, grouped=grouped_ids, **arrays)
    write_entry(_cache_file(data_digest), [buffer.getvalue()])

    copy_groups = dict(zip(grouped_ids, groups.tolist(), strict=True))
    return Measurements(cues, copy_groups), thumbnails


def is_audited(benchmark: Benchmark) -> bool:
    """Return True if the cache has the measurements of this version of the benchmark's data."""
    return _cache_file(benchmark.documents_digest).exists()


def measurements_of(benchmark: Benchmark) -> Measurements:
    """Return the cached measurements of a benchmark's data, or take them again if they are lost."""
    try:
        block = read_block(_cache_file(benchmark.documents_digest))
    except CacheMiss:
        measurements, _ = measure_and_cache(
            benchmark.documents.samples,
            content_digests(benchmark.documents.samples),
            benchmark.protocol.frames,
            benchmark.documents_digest,
        )
        return measurements
    with np.load(io.BytesIO(block)) as stored:
        features = {cue: stored[cue] for cue in CUES}
        cues = Cues(stored["ids"].tolist(), features, stored["has_face"])
        copy_groups = dict(zip(stored["grouped"].tolist(), stored["groups"].tolist(), strict=True))
        return Measurements(cues, copy_groups)


def _cache_file(data_digest: str) -> Path:
    """Return the cache file for this data. Its name changes when the measuring code does."""
    modules = (cues_module, encoding, similarity)
    code_digest = source_digest(Path(str(module.__file__)) for module in modules)
    return entry_file("audits", digest([data_digest, code_digest, crop_cache.VERSION]), ".audit")
