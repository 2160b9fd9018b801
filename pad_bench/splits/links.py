"""Links the samples that must stay on one side of a split, although no subject says so."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from pad_bench.api import Dataset, Sample
from pad_bench.preprocessing.similarity import Thumbnails, similarity_groups
from pad_bench.tabular import vocabulary
from pad_bench.tabular.vocabulary import LINKED_TO

VIDEO_COLUMNS = (
    *("video", "video_id", "videoid", "video_key", "video_name", "video_file", "video_path"),
    *("source_video", "clip", "clip_id", "clip_name"),
)
MAX_PEOPLE_IN_VIDEO = 4
MAX_SIMILAR_SHARE = 1 / 3
"""A chain of similar pictures that holds more of the data than this is one of look-alikes."""
MIN_DIVIDED_SHARE = 1 / 4
"""A given split that divides the chains of this share of the data was made frame by frame."""
_DOUBTFUL = frozenset(vocabulary.DOUBTFUL_SUBJECT_COLUMNS)


def with_links(dataset: Dataset, digests: Mapping[str, str]) -> Dataset:
    """The dataset, in which linked samples have their group's first id as `linked_to`.

    Rows that name one video are linked. So is a sample without a subject to the pictures that are
    nearly identical to it.
    """
    samples = dataset.samples
    joined = DisjointSet()
    for memberships in (_by_video(samples), _by_likeness(dataset, digests)):
        first_of: dict[Hashable, str] = {}
        for name, group in memberships:
            joined.add(name)
            joined.merge(name, first_of.setdefault(group, name))
    linked_to: dict[str, str] = {}
    for members in joined.subsets():
        if len(members) > 1:
            linked_to |= dict.fromkeys(members, min(members))

    def linked(sample: Sample) -> Sample:
        if sample.id not in linked_to:
            return sample
        return replace(sample, attributes={**sample.attributes, LINKED_TO: linked_to[sample.id]})

    return replace(dataset, samples=list(map(linked, samples)))


def video_of(sample: Sample) -> tuple[str, str] | None:
    """The dataset and the name of the video that the sample was taken from, if it says."""
    for column in VIDEO_COLUMNS:
        if column in sample.attributes and (name := vocabulary.name(sample.attributes[column])):
            return sample.attribute("dataset") or "", vocabulary.as_number(name) or name
    return None


def links_of(samples: Iterable[Sample], *, by_subject: bool = True) -> set[tuple[str, str]]:
    """What these samples may share with no sample on another side of a split."""
    links = set()
    for sample in samples:
        if group := sample.attribute(LINKED_TO):
            links.add((LINKED_TO, group))
        if by_subject:
            links.update(("subject", subject) for subject in sample.subjects)
    return links


def linked_pairs(first: Sequence[Sample], second: Sequence[Sample]) -> Iterator[str]:
    """Describes each sample of `second` that is linked to one of `first`."""
    by_video = {(s.attribute(LINKED_TO), video_of(s)): s for s in first if s.attribute(LINKED_TO)}
    by_group = {sample.attribute(LINKED_TO): sample for sample in first}
    for sample in second:
        group, video = sample.attribute(LINKED_TO), video_of(sample)
        if video and (group, video) in by_video:
            yield f"{by_video[group, video].id} and {sample.id} are both of the video {video[1]!r}"
        elif group and group in by_group:
            yield f"{by_group[group].id} and {sample.id} are among nearly identical pictures"


def _by_video(samples: Sequence[Sample]) -> Iterator[tuple[str, Hashable]]:
    """Each sample's id and video. A name that many people share numbers each one's own takes."""
    videos = [(sample, video) for sample in samples if (video := video_of(sample))]
    people: dict[tuple[str, str], set[str]] = defaultdict(set)
    for sample, video in videos:
        people[video].update(sample.subjects)
    counts_takes = {
        dataset for (dataset, _), shown in people.items() if len(shown) > MAX_PEOPLE_IN_VIDEO
    }
    for sample, video in videos:
        yield sample.id, (video, sample.subjects if video[0] in counts_takes else ())


def _has_sure_subject(sample: Sample) -> bool:
    """A manifest keeps a doubtful subject column as an attribute too."""
    doubtful = (sample.attributes[name] for name in _DOUBTFUL.intersection(sample.attributes))
    return bool(sample.subjects) and sample.subjects[0] not in map(vocabulary.name, doubtful)


def _by_likeness(dataset: Dataset, digests: Mapping[str, str]) -> Iterator[tuple[str, Hashable]]:
    """Each compared sample's id and group. A published release keeps to its official lists."""
    releases = {part.name for part in dataset.parts if part.is_release}
    samples = [sample for sample in dataset.samples if dataset.part_of(sample) not in releases]
    if all(map(_has_sure_subject, samples)):
        return
    thumbnails = Thumbnails.of(samples, digests)
    anonymous = np.array([not _has_sure_subject(sample) for sample in thumbnails.samples], bool)
    similar, copies = (groups.tolist() for groups in similarity_groups(thumbnails, anonymous))
    members = defaultdict(list)
    for sample, similar_group, copy_group in zip(thumbnails.samples, similar, copies, strict=True):
        yield sample.id, ("copies", copy_group)
        members[similar_group].append(sample)
    chains = [each for each in members.values() if len(each) <= MAX_SIMILAR_SHARE * len(samples)]
    # Where padbench makes the split, a doubtful link costs little. A given split is refused for
    # a link across it, and a few similar pictures may be look-alikes. Many of them are not.
    divided = sum(len(chain) for chain in chains if len({sample.split for sample in chain}) > 1)
    if not any(sample.split for sample in samples) or divided >= MIN_DIVIDED_SHARE * len(samples):
        for number, chain in enumerate(chains):
            yield from ((sample.id, ("similar", number)) for sample in chain)
