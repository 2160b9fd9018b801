"""Divides samples into train, dev and test where the dataset has not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from scipy.cluster.hierarchy import DisjointSet

from pad_bench.api import Sample, UserError
from pad_bench.splits.links import links_of
from pad_bench.splits.protocol import SplitRule
from pad_bench.storage import digest

Stratum = Callable[[Sample], str]
"""Each stratum gives its share of samples."""


@dataclass(frozen=True)
class Partition:
    train: list[Sample]
    dev: list[Sample]
    test: list[Sample]
    dev_by_subject: bool
    """False if dev had to be carved across subjects, and so may share them with train."""


def partition(samples: Sequence[Sample], digests: Mapping[str, str], rule: SplitRule) -> Partition:
    """Keep the dataset's own splits, and carve those that it lacks."""
    if any(sample.split for sample in samples):
        train, dev, test = ([s for s in samples if s.split == n] for n in ("train", "dev", "test"))
    else:
        dev, (train, test) = (
            [],
            split_off(samples, digests, rule.test, rule.seed, _species, by_subject=True),
        )
        if _classes(test) < _classes(samples):
            raise UserError(
                "The data cannot be split so that train and test each have both classes and share "
                "no subject, video or nearly identical picture. Add subjects, give each video a "
                "name of its own, or give each sample a split."
            )
    if dev:
        return Partition(train, dev, test, dev_by_subject=True)
    return replace(split_off_dev(train, digests, rule), test=test)


def split_off_dev(
    train: Sequence[Sample],
    digests: Mapping[str, str],
    rule: SplitRule,
    stratum: Stratum | None = None,
) -> Partition:
    """By subject, unless that would leave dev without a class. The result has no test set."""
    settings = digests, rule.dev, rule.seed, stratum or _species
    rest, dev = split_off(train, *settings, by_subject=True)
    if _classes(dev) < _classes(train):
        across = split_off(train, *settings, by_subject=False)
        if _classes(across[1]) > _classes(dev):
            return Partition(*across, [], dev_by_subject=False)
    return Partition(rest, dev, [], dev_by_subject=True)


def split_off(
    samples: Sequence[Sample],
    digests: Mapping[str, str],
    share: float,
    seed: int,
    stratum: Stratum,
    *,
    by_subject: bool,
) -> tuple[list[Sample], list[Sample]]:
    """The rest, and about `share` of each stratum.

    Samples that are linked, or share their bytes or `by_subject` a subject, form a group. Groups
    are taken whole, for the rarest stratum first, and never the last of one. Their order comes
    from a hash, so neither row order nor a library's generator can change it.
    """
    groups = _groups(samples, digests, by_subject)
    groups.sort(key=lambda group: digest([seed, min(sample.id for sample in group)]))
    counts = [Counter(map(stratum, group)) for group in groups]
    total = Counter(map(stratum, samples))
    holders = defaultdict(list)
    for index, count in enumerate(counts):
        for kind in count:
            holders[kind].append(index)

    held: Counter[str] = Counter()
    taken: set[int] = set()
    for kind in sorted(total, key=lambda kind: (len(holders[kind]), kind)):
        for index in holders[kind]:
            if held[kind] >= max(1, round(share * total[kind])):
                break
            leaves_some = all(held[name] + n < total[name] for name, n in counts[index].items())
            if index not in taken and leaves_some:
                taken.add(index)
                held.update(counts[index])
    carved = {sample.id for index in taken for sample in groups[index]}
    return [s for s in samples if s.id not in carved], [s for s in samples if s.id in carved]


def _groups(
    samples: Sequence[Sample], digests: Mapping[str, str], by_subject: bool
) -> list[list[Sample]]:
    joined = DisjointSet(range(len(samples)))
    with_content: dict[str, int] = {}
    with_link: dict[tuple[str, str], int] = {}
    for index, sample in enumerate(samples):
        joined.merge(index, with_content.setdefault(digests[sample.id], index))
        for link in links_of([sample], by_subject=by_subject):
            joined.merge(index, with_link.setdefault(link, index))
    return [[samples[index] for index in group] for group in joined.subsets()]


def _species(sample: Sample) -> str:
    return sample.species or ""


def _classes(samples: Sequence[Sample]) -> set[bool]:
    return {sample.is_attack for sample in samples}
