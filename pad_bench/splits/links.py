"""Links the samples that must stay on one side of a split even if they share no subject.

These are the samples that come from one video, and the pictures that are nearly identical.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy  # which loads each of its slow subpackages on first use

from pad_bench.api import Dataset, Sample
from pad_bench.datasets.attributes import VIDEO_COLUMNS, has_guessed_subject
from pad_bench.preprocessing.similarity import Thumbnails, similarity_groups
from pad_bench.tabular import vocabulary
from pad_bench.tabular.vocabulary import LINKED_TO

MAX_PEOPLE_IN_VIDEO = 4
"""If more subjects than this share a video name, the dataset numbers each subject's own videos."""
MAX_SIMILAR_SHARE = 1 / 3
"""The largest share of the data that a chain of similar pictures may hold and still be linked.

A larger chain is assumed to consist of look-alikes, not of one recording, unless it is all bona
fide or all of one species. Many small datasets are the frames of a video for each class.
"""
MIN_DIVIDED_SHARE = 1 / 4
"""The share of the data that must be in chains that cross a given split, for chains to be linked.

A split that divides so many chains is assumed to have been made frame by frame.
"""
_VIDEO_COLUMN_SET = frozenset(VIDEO_COLUMNS)
_DOUBTFUL_SUBJECT_COLUMNS = frozenset(vocabulary.DOUBTFUL_SUBJECT_COLUMNS)

Membership = tuple[str, Hashable]
"""A sample's id, and the label of a group that the sample belongs to."""


class _Video(NamedTuple):
    """The video that a sample was taken from."""

    dataset: str
    name: str


def with_links(dataset: Dataset, digests: Mapping[str, str]) -> Dataset:
    """Return the dataset with the attribute `linked_to` added to each linked sample.

    Samples that name the same video are linked. A sample without a subject is also linked to the
    pictures that are nearly identical to it. Links are transitive, and the attribute's value is
    the lowest id in the resulting group.
    """
    kinds = [
        list(_video_memberships(dataset.samples)),
        list(_picture_memberships(dataset, digests)),
    ]
    if not any(kinds):
        return dataset
    groups = scipy.cluster.hierarchy.DisjointSet()
    for memberships in kinds:
        first_id_by_label: dict[Hashable, str] = {}
        for sample_id, label in memberships:
            groups.add(sample_id)
            groups.merge(sample_id, first_id_by_label.setdefault(label, sample_id))

    linked_to: dict[str, str] = {}
    for member_ids in groups.subsets():
        if len(member_ids) > 1:
            linked_to |= dict.fromkeys(member_ids, min(member_ids))

    def with_link(sample: Sample) -> Sample:
        if sample.id not in linked_to:
            return sample
        return replace(sample, attributes={**sample.attributes, LINKED_TO: linked_to[sample.id]})

    return replace(dataset, samples=[with_link(sample) for sample in dataset.samples])


def link_keys(samples: Iterable[Sample], *, by_subject: bool = True) -> set[tuple[str, str]]:
    """Return a key for each linked group among these samples, and with `by_subject`, each subject.

    Two sets of samples may be on different sides of a split only if they share no key.
    """
    keys = set()
    for sample in samples:
        if group := sample.attribute(LINKED_TO):
            keys.add((LINKED_TO, group))
        if by_subject:
            keys.update(("subject", subject) for subject in sample.subjects)
    return keys


def describe_links(first: Sequence[Sample], second: Sequence[Sample]) -> Iterator[str]:
    """Yield a description of the link for each sample of `second` that is linked to `first`."""
    first_by_group = {}
    first_by_group_and_video = {}
    for sample in first:
        if group := sample.attribute(LINKED_TO):
            first_by_group[group] = sample
            first_by_group_and_video[group, _video_of(sample)] = sample

    for sample in second:
        group = sample.attribute(LINKED_TO)
        if not group:
            continue
        video = _video_of(sample)
        if video and (group, video) in first_by_group_and_video:
            other = first_by_group_and_video[group, video]
            yield f"{other.id} and {sample.id} are both of the video {video.name!r}"
        elif group in first_by_group:
            other = first_by_group[group]
            yield f"{other.id} and {sample.id} are among nearly identical pictures"


def _video_of(sample: Sample) -> _Video | None:
    """Return the video that the sample was taken from, or None if its attributes name none."""
    if _VIDEO_COLUMN_SET.isdisjoint(sample.attributes):
        return None
    for column in VIDEO_COLUMNS:
        if column in sample.attributes and (
            name := vocabulary.normalised_name(sample.attributes[column])
        ):
            return _Video(sample.attribute("dataset") or "", vocabulary.as_number(name) or name)
    return None


def _video_memberships(samples: Sequence[Sample]) -> Iterator[Membership]:
    """Yield the id of each sample that names a video, with a label that identifies the video.

    Some datasets number each subject's videos from 1, so that many people share a video name. In
    such a dataset, a video is identified by its name and its subjects together. Guessed subjects
    never divide a video, because they may be the numbers of its frames.
    """
    samples_with_video = [(sample, video) for sample in samples if (video := _video_of(sample))]
    subjects_by_video: dict[_Video, set[str]] = defaultdict(set)
    for sample, video in samples_with_video:
        subjects_by_video[video].update(_confirmed_subjects(sample))
    datasets_numbering_per_subject = {
        video.dataset
        for video, subjects in subjects_by_video.items()
        if len(subjects) > MAX_PEOPLE_IN_VIDEO
    }
    for sample, video in samples_with_video:
        if video.dataset in datasets_numbering_per_subject:
            yield sample.id, (video, _confirmed_subjects(sample))
        else:
            yield sample.id, (video, ())


def _confirmed_subjects(sample: Sample) -> tuple[str, ...]:
    return () if has_guessed_subject(sample) else sample.subjects


def _has_reliable_subject(sample: Sample) -> bool:
    """Return whether the sample has a subject that is sure to be the person whom it shows.

    A column such as `client` or `user` may name someone else. A subject that came from such a
    column can be recognised, because the manifest reader also keeps that column as an attribute.
    """
    if not _confirmed_subjects(sample):
        return False
    doubtful_columns = _DOUBTFUL_SUBJECT_COLUMNS.intersection(sample.attributes)
    if not doubtful_columns:
        return True
    doubtful_names = [
        vocabulary.normalised_name(sample.attributes[column]) for column in doubtful_columns
    ]
    return sample.subjects[0] not in doubtful_names


def _picture_memberships(dataset: Dataset, digests: Mapping[str, str]) -> Iterator[Membership]:
    """Yield samples' ids, each with the label of its group of copies or of similar pictures.

    The samples of a published dataset are left out, so that its official lists stay as they are.
    """
    releases = {part.name for part in dataset.parts if part.is_release}
    samples = [sample for sample in dataset.samples if dataset.part_of(sample) not in releases]
    if all(map(_has_reliable_subject, samples)):
        return
    thumbnails = Thumbnails.from_samples(samples, digests)
    is_anonymous = np.array(
        [not _has_reliable_subject(sample) for sample in thumbnails.samples], bool
    )
    groups = similarity_groups(thumbnails, is_anonymous)

    for sample, group in zip(thumbnails.samples, groups.copies.tolist(), strict=True):
        yield sample.id, ("copies", group)

    samples_by_group = defaultdict(list)
    for sample, group in zip(thumbnails.samples, groups.similar.tolist(), strict=True):
        samples_by_group[group].append(sample)
    max_chain_length = MAX_SIMILAR_SHARE * len(samples)
    chains = [
        chain
        for chain in samples_by_group.values()
        if len(chain) <= max_chain_length or len({sample.species for sample in chain}) == 1
    ]
    if _should_link_chains(chains, samples):
        for chain_index, chain in enumerate(chains):
            for sample in chain:
                yield sample.id, ("similar", chain_index)


def _should_link_chains(chains: list[list[Sample]], samples: Sequence[Sample]) -> bool:
    """Decide whether to link the chains of pictures that are similar, but not copies.

    If padbench makes the split, a wrong link costs little, so it always links them. If the data
    has its own split, a link across that split gets the data refused. A few similar pictures may
    only be look-alikes, so the chains are then linked only if the split divides many of them.
    """
    if not any(sample.split for sample in samples):
        return True
    divided_chains = [chain for chain in chains if len({sample.split for sample in chain}) > 1]
    return sum(len(chain) for chain in divided_chains) >= MIN_DIVIDED_SHARE * len(samples)
