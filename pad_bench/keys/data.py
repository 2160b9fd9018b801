"""Digests a dataset, so that a changed file or label gives a new version of the data."""

from collections.abc import Mapping, Sequence

from pad_bench.api import Sample
from pad_bench.storage import digest


def data_digest(samples: Sequence[Sample], digests: Mapping[str, str]) -> str:
    """Return a digest of the samples' content, labels and attributes.

    `digests` has the digest of each sample's bytes, by id. Neither the dataset's location nor the
    order of its rows counts.
    """
    return digest(sorted(_sample_digest(sample, digests[sample.id]) for sample in samples))


def digest_of_test_sets(tests: Mapping[str, Sequence[Sample]], digests: Mapping[str, str]) -> str:
    """Return a digest of what a fold tests, sample by sample and in order.

    Ids and attributes do not count, as they change when a dataset is moved or joined by another.
    """
    return digest(
        {
            name: [[digests[s.id], s.species, s.face, s.face_frame] for s in samples]
            for name, samples in tests.items()
        }
    )


def _sample_digest(sample: Sample, content: str) -> str:
    facts: list[object] = [sample.id, content, sample.species, sample.subjects, sample.split]
    facts += [dict(sample.attributes), sample.face]
    if sample.face_frame:
        facts.append(sample.face_frame)
    return digest(facts)
