"""Digests a dataset, so that a changed file or label gives a new version of the data."""

from collections.abc import Mapping, Sequence

from pad_bench.api import Sample
from pad_bench.api.samples import Attempt
from pad_bench.storage import digest


def data_digest(samples: Sequence[Sample], digests: Mapping[str, str]) -> str:
    """Return a digest of the samples' content, labels and attributes.

    `digests` has the digest of each sample's bytes, by id. Neither the dataset's location nor the
    order of its rows counts.
    """
    return digest(sorted(_sample_digest(sample, digests) for sample in samples))


def digest_of_test_sets(tests: Mapping[str, Sequence[Sample]], digests: Mapping[str, str]) -> str:
    """Return a digest of what a fold tests, sample by sample and in order.

    Ids and attributes do not count, as they change when a dataset is moved or joined by another.
    """
    return digest(
        {
            name: [
                [digests[s.id], s.species, s.face, s.face_frame, *_live_photo_facts(s, digests)]
                for s in samples
            ]
            for name, samples in tests.items()
        }
    )


def _sample_digest(sample: Sample, digests: Mapping[str, str]) -> str:
    content = digests[sample.id]
    facts: list[object] = [sample.id, content, sample.species, sample.subjects, sample.split]
    facts += [dict(sample.attributes), sample.face]
    if sample.face_frame:
        facts.append(sample.face_frame)
    return digest(facts + _live_photo_facts(sample, digests))


def _live_photo_facts(sample: Sample, digests: Mapping[str, str]) -> list[object]:
    if not isinstance(sample, Attempt):
        return []
    photo = sample.live_photo
    return [digests[photo.id], photo.face, photo.face_frame]
