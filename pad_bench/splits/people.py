"""Creates the splits that a set of attempts lacks, with each person on one side.

Morphs often link nearly all people of a dataset into one chain. Such a chain must be cut, and the
morphs that would then join two splits are left out.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import scipy  # which loads each of its slow subpackages on first use

from pad_bench.api import Dataset, Sample, Split
from pad_bench.splits.protocol import SplitRule
from pad_bench.storage import digest

MAX_GROUP_SHARE = 0.1
"""People whom morphs link are kept together in groups of up to this share of all people."""


def with_splits_by_person(dataset: Dataset, rule: SplitRule) -> Dataset:
    """Return the attempts with a train, a dev and a test split, unless they have a dev split.

    If they have a train split, the dev set comes from that. Published morph sets are all for
    testing, so those are divided like data without splits if nothing else can be trained on.
    """
    splits = {sample.split for sample in dataset.samples}
    is_test_only = splits == {"test"} and not all(part.is_release for part in dataset.parts)
    if "dev" in splits or is_test_only:
        return dataset

    test_share = 0 if "train" in splits else rule.test
    shares: dict[Split, float] = {
        "train": (1 - test_share) * (1 - rule.dev),
        "dev": (1 - test_share) * rule.dev,
    }
    if test_share:
        shares["test"] = test_share

    samples, to_divide = [], defaultdict(list)
    for sample in dataset.samples:
        if sample.split == "test" and not test_share:
            samples.append(sample)
        else:
            to_divide[dataset.part_of(sample)].append(sample)

    split_by_person: dict[str, Split] = {}
    left_out = 0
    for _, members in sorted(to_divide.items()):
        split_by_person = _assign_people(members, shares, rule.seed) | split_by_person
        for sample in members:
            sides = {split_by_person[person] for person in sample.subjects}
            if len(sides) == 1:
                samples.append(replace(sample, split=sides.pop()))
            else:
                left_out += 1

    notes = list(dataset.notes)
    if left_out:
        notes.append(f"Left out {left_out:,} attempts whose morph joins the people of two splits.")
    return replace(dataset, samples=samples, notes=notes)


def _assign_people(
    samples: Sequence[Sample], shares: Mapping[Split, float], seed: int
) -> dict[str, Split]:
    """Give each group of people, the largest first, to the split that is least full."""
    groups = _linked_groups(samples, seed)
    groups.sort(key=lambda group: (-len(group), digest([seed, min(group)])))
    sizes: Counter[Split] = Counter()
    split_by_person: dict[str, Split] = {}
    for group in groups:
        split = min(shares, key=lambda split: sizes[split] / shares[split])
        sizes[split] += len(group)
        split_by_person |= dict.fromkeys(group, split)
    return split_by_person


def _linked_groups(samples: Sequence[Sample], seed: int) -> list[set[str]]:
    """Join the two people of each morph, in the order of a hash, while the groups stay small."""
    groups = scipy.cluster.hierarchy.DisjointSet(
        person for sample in samples for person in sample.subjects
    )
    max_size = max(2, MAX_GROUP_SHARE * len(groups))
    couples = {tuple(sorted(sample.subjects)) for sample in samples if len(sample.subjects) == 2}
    for one, other in sorted(couples, key=lambda couple: digest([seed, couple])):
        if groups.subset_size(one) + groups.subset_size(other) <= max_size:
            groups.merge(one, other)
    return list(groups.subsets())
