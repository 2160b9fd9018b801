"""Divides samples into train, dev and test where the dataset has not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from pad_bench.api import Sample, UserError
from pad_bench.splits.protocol import Splitting
from pad_bench.storage import digest

Links = Callable[[Sample], Iterable[tuple[str, str]]]
"""What ties a sample to others. Samples that share a link stay on one side."""


@dataclass(frozen=True)
class Partition:
    train: list[Sample]
    dev: list[Sample]
    test: list[Sample]
    dev_by_subject: bool
    """False if dev had to be carved across subjects, and so may share them with train."""


def partition(samples: Sequence[Sample], contents: Mapping[str, str], rule: Splitting) -> Partition:
    """Keep the dataset's own splits, and carve those that it lacks."""

    def by_content(sample: Sample) -> list[tuple[str, str]]:
        return [("content", contents[sample.id])]

    def by_subject(sample: Sample) -> list[tuple[str, str]]:
        return by_content(sample) + [("subject", subject) for subject in sample.subjects]

    if any(sample.split for sample in samples):
        train, dev, test = ([s for s in samples if s.split == n] for n in ("train", "dev", "test"))
    else:
        dev, (train, test) = [], carve(samples, rule.test, rule.seed, by_subject)
        if _classes(test) < _classes(samples):
            raise UserError(
                "The data cannot be split so that train and test each have both classes and share "
                "no subject or file. Add subjects, or give each sample a split."
            )
    if dev:
        return Partition(train, dev, test, dev_by_subject=True)
    rest, dev = carve(train, rule.dev, rule.seed, by_subject)
    if _classes(dev) < _classes(train):
        across = carve(train, rule.dev, rule.seed, by_content)
        if _classes(across[1]) > _classes(dev):
            return Partition(*across, test, dev_by_subject=False)
    return Partition(rest, dev, test, dev_by_subject=True)


def carve(
    samples: Sequence[Sample], share: float, seed: int, links: Links
) -> tuple[list[Sample], list[Sample]]:
    """The rest, and about `share` of each species and of the bona fide samples.

    Linked groups are taken whole, for the rarest species first, and never the last of a species.
    Their order comes from a hash, so neither row order nor a library's generator can change it.
    """
    groups = sorted(_groups(samples, links), key=lambda g: digest([seed, min(s.id for s in g)]))
    counts = [Counter(sample.species or "" for sample in group) for group in groups]
    total = Counter(sample.species or "" for sample in samples)
    holders = defaultdict(list)
    for index, count in enumerate(counts):
        for species in count:
            holders[species].append(index)

    held: Counter[str] = Counter()
    taken: set[int] = set()
    for species in sorted(total, key=lambda species: (len(holders[species]), species)):
        for index in holders[species]:
            if held[species] >= max(1, round(share * total[species])):
                break
            leaves_some = all(held[name] + n < total[name] for name, n in counts[index].items())
            if index not in taken and leaves_some:
                taken.add(index)
                held.update(counts[index])
    carved = {sample.id for index in taken for sample in groups[index]}
    return [s for s in samples if s.id not in carved], [s for s in samples if s.id in carved]


def _groups(samples: Sequence[Sample], links: Links) -> list[list[Sample]]:
    joined = DisjointSet(range(len(samples)))
    first: dict[tuple[str, str], int] = {}
    for index, sample in enumerate(samples):
        for link in links(sample):
            joined.merge(index, first.setdefault(link, index))
    return [[samples[index] for index in group] for group in joined.subsets()]


def _classes(samples: Sequence[Sample]) -> set[bool]:
    return {sample.is_attack for sample in samples}
