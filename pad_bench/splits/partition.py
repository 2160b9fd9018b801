"""Divides samples into train, dev and test sets, creating the splits that a dataset lacks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy  # which loads each of its slow subpackages on first use

from pad_bench.api import Sample, UserError
from pad_bench.splits.protocol import SplitRule
from pad_bench.storage import digest
from pad_bench.tabular.vocabulary import LINKED_TO

StratumOf = Callable[[Sample], str]
"""A function that names a sample's stratum. A split takes about the same share of each stratum."""


@dataclass(frozen=True)
class Partition:
    """A division of some samples into train, dev and test."""

    train: list[Sample]
    dev: list[Sample]
    test: list[Sample]
    dev_by_subject: bool
    """False if dev had to be split off without regard to subjects, so train may share some."""


class _TwoWaySplit(NamedTuple):
    remaining: list[Sample]
    held_out: list[Sample]


def partition(samples: Sequence[Sample], digests: Mapping[str, str], rule: SplitRule) -> Partition:
    """Divide the samples by the dataset's own splits, and create those that it lacks."""
    if any(sample.split for sample in samples):
        train = [sample for sample in samples if sample.split == "train"]
        dev = [sample for sample in samples if sample.split == "dev"]
        test = [sample for sample in samples if sample.split == "test"]
        if dev:
            return Partition(train, dev, test, dev_by_subject=True)
    else:
        train, test = _split_off(
            samples, digests, rule.test, rule.seed, _species_stratum, by_subject=True
        )
        if _classes(test) != _classes(samples):
            raise UserError(
                "The data cannot be split so that train and test each have both classes and share "
                "no subject, video or nearly identical picture. Add captures of more people. If "
                "there are enough, name their subjects, give each video a name of its own, or "
                "give each sample a split."
            )
    return replace(split_off_dev(train, digests, rule), test=test)


def split_off_dev(
    train: Sequence[Sample],
    digests: Mapping[str, str],
    rule: SplitRule,
    stratum_of: StratumOf | None = None,
) -> Partition:
    """Split a dev set off the training samples. The returned partition has no test samples.

    Each subject stays on one side, unless that leaves dev without a class that it could otherwise
    have. By default, the strata are the species and the bona fide class.
    """
    stratum_of = stratum_of or _species_stratum
    split = _split_off(train, digests, rule.dev, rule.seed, stratum_of, by_subject=True)
    if _classes(split.held_out) != _classes(train):
        fallback = _split_off(train, digests, rule.dev, rule.seed, stratum_of, by_subject=False)
        if _classes(fallback.held_out) > _classes(split.held_out):  # a proper superset
            return Partition(fallback.remaining, fallback.held_out, [], dev_by_subject=False)
    return Partition(split.remaining, split.held_out, [], dev_by_subject=True)


def _split_off(
    samples: Sequence[Sample],
    digests: Mapping[str, str],
    share: float,
    seed: int,
    stratum_of: StratumOf,
    *,
    by_subject: bool,
) -> _TwoWaySplit:
    """Hold out about `share` of the samples in each stratum.

    Samples that must stay together form a group, and only whole groups are held out. The rarest
    stratum chooses its groups first, and no stratum is ever held out completely. The groups are
    shuffled by a hash, so that neither the order of the rows nor a change in a library's random
    number generator can change the split.
    """
    groups = _inseparable_groups(samples, digests, by_subject)
    groups.sort(key=lambda group: digest([seed, min(sample.id for sample in group)]))
    # Each of the counters in this function counts samples by stratum.
    group_counts = [Counter(map(stratum_of, group)) for group in groups]
    total_counts = Counter(map(stratum_of, samples))
    groups_by_stratum = defaultdict(list)
    for group_index, counts in enumerate(group_counts):
        for stratum in counts:
            groups_by_stratum[stratum].append(group_index)

    held_out_counts: Counter[str] = Counter()
    held_out_groups: set[int] = set()

    def would_exhaust_a_stratum(group_index: int) -> bool:
        return any(
            held_out_counts[stratum] + count >= total_counts[stratum]
            for stratum, count in group_counts[group_index].items()
        )

    rarest_first = sorted(total_counts, key=lambda name: (len(groups_by_stratum[name]), name))
    for stratum in rarest_first:
        wanted_count = max(1, round(share * total_counts[stratum]))
        for group_index in groups_by_stratum[stratum]:
            if held_out_counts[stratum] >= wanted_count:
                break
            if group_index not in held_out_groups and not would_exhaust_a_stratum(group_index):
                held_out_groups.add(group_index)
                held_out_counts.update(group_counts[group_index])

    held_out_ids = {sample.id for index in held_out_groups for sample in groups[index]}
    return _TwoWaySplit(
        remaining=[sample for sample in samples if sample.id not in held_out_ids],
        held_out=[sample for sample in samples if sample.id in held_out_ids],
    )


def _inseparable_groups(
    samples: Sequence[Sample], digests: Mapping[str, str], by_subject: bool
) -> list[list[Sample]]:
    """Group the samples that share a link, their bytes or, with `by_subject`, a subject."""
    if not samples:
        return []
    # In this graph, each sample has an edge to the first sample that has the same key.
    first_index_by_key: dict[object, int] = {}
    indices, first_indices = [], []
    for index, sample in enumerate(samples):
        keys: list[object] = [(digests[sample.id],)]
        if by_subject:
            keys += sample.subjects
        if link := sample.attributes.get(LINKED_TO):
            keys.append((LINKED_TO, link))
        for key in keys:
            if (first := first_index_by_key.setdefault(key, index)) != index:
                indices.append(index)
                first_indices.append(first)
    edges = scipy.sparse.coo_array(
        (np.ones(len(indices)), (indices, first_indices)), (len(samples),) * 2
    )
    count, labels = scipy.sparse.csgraph.connected_components(edges, directed=False)
    groups: list[list[Sample]] = [[] for _ in range(count)]
    for sample, label in zip(samples, labels.tolist(), strict=True):
        groups[label].append(sample)
    return groups


def _species_stratum(sample: Sample) -> str:
    """Return the sample's species, or an empty string for a bona fide sample."""
    return sample.species or ""


def _classes(samples: Sequence[Sample]) -> set[bool]:
    """Return the classes among the samples: True for attack, and False for bona fide."""
    return {sample.is_attack for sample in samples}
