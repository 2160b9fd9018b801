"""Compares a copy of a dataset with its release, and looks for what would spoil a split."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal, NamedTuple

from pad_bench.api import ANY, Count, Dataset, Sample
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing.unreadable import unreadable_samples
from pad_bench.splits.fold import subjects_of
from pad_bench.splits.links import linked_pairs, with_links
from pad_bench.splits.protocol import Protocol

SPLITS = ("train", "dev", "test", None, ANY)
Status = Literal["ok", "fault", "known", "note", "not checked"]


class DataFinding(NamedTuple):
    check: str
    status: Status
    item: str = ""
    """A file, a subject, or a pair of them."""
    split: str | None = None
    attack: str | None = None
    found: int | None = None
    expected: int | None = None


def inspect(dataset: Dataset, protocols: Sequence[Protocol]) -> list[DataFinding]:
    """`known` marks a fault of the official release. Each check gives at least one row."""
    samples = dataset.samples
    digests = content_digests(samples)
    unreadable = unreadable_samples(samples, digests)
    missing: Status = "fault" if dataset.incomplete else "known"
    checks: dict[str, list[tuple[Status, str]]] = {
        "complete": [("fault", dataset.incomplete)] if dataset.incomplete else [],
        "missing": [(missing, name) for name in dataset.missing],
        "unlisted": [("note", name) for name in dataset.unlisted],
        "unreadable": [("fault", f"{name}: {cause}") for name, cause in unreadable.items()],
        "identical": list(_identical(dataset, digests, protocols)),
        "linked": list(_linked_across_splits(dataset, digests)),
        "subjects": list(_shared_subjects(dataset, protocols)),
    }
    if not (dataset.expected or dataset.incomplete):
        checks["complete"] = [("not checked", "no counts are known for it")]
    if not dataset.missing and dataset.incomplete:
        checks["missing"] = [("not checked", "the names of its files are not all known")]
    rows = list(_counts(dataset))
    for check, items in checks.items():
        rows += [DataFinding(check, *item) for item in items] or [DataFinding(check, "ok")]
    return rows


def _counts(dataset: Dataset) -> Iterator[DataFinding]:
    found: Counter[tuple[str | None, str | None]] = Counter(
        (sample.split, sample.species) for sample in dataset.samples
    )
    expected: dict[tuple[str | None, str | None], Count] = {
        (count.split, count.species): count for count in dataset.expected
    }
    for key in sorted(
        {*found, *expected}, key=lambda k: (SPLITS.index(k[0]), k[1] == ANY, k[1] or "")
    ):
        count = expected.get(key)
        number = count.found_in(dataset.samples) if count else found[key]
        status: Status = "not checked" if not count else "ok" if number == count.number else "fault"
        attack = key[1] or "bona fide"
        yield DataFinding("count", status, "", key[0], attack, number, count and count.number)


def _identical(
    dataset: Dataset, digests: Mapping[str, str], protocols: Sequence[Protocol]
) -> Iterator[tuple[Status, str]]:
    """Copies within one split and class are only noted, as they stay together."""
    first: dict[str, Sample] = {}
    for sample in dataset.samples:
        twin = first.setdefault(digests[sample.id], sample)
        pair = f"{twin.id} = {sample.id}"
        if twin.is_attack != sample.is_attack:
            yield "fault", f"{pair}, with other labels"
        elif twin.split != sample.split:
            known = any(protocol.declares([dataset.name], twin, sample) for protocol in protocols)
            yield "known" if known else "fault", f"{pair}, in {twin.split} and {sample.split}"
        elif twin is not sample:
            yield "note", pair


def _linked_across_splits(
    dataset: Dataset, digests: Mapping[str, str]
) -> Iterator[tuple[Status, str]]:
    """Frames of one video, and nearly identical pictures. `_identical` reports exact copies."""
    if not any(sample.split for sample in dataset.samples):
        return
    distinct = list({digests[sample.id]: sample for sample in dataset.samples}.values())
    samples = with_links(replace(dataset, samples=distinct), digests).samples
    for one, other in combinations(SPLITS[:3], 2):
        first, second = ([s for s in samples if s.split == name] for name in (one, other))
        for pair in linked_pairs(first, second):
            yield "fault", f"{pair}, in {one} and {other}"


def _shared_subjects(
    dataset: Dataset, protocols: Sequence[Protocol]
) -> Iterator[tuple[Status, str]]:
    if anonymous := sum(not sample.subjects for sample in dataset.samples):
        yield "not checked", f"{anonymous:,} of {len(dataset.samples):,} samples name no subject"
    by_split: dict[str | None, list[Sample]] = defaultdict(list)
    for sample in dataset.samples:
        by_split[sample.split].append(sample)
    for one, other in combinations(SPLITS[:3], 2):
        for subject in sorted(subjects_of(by_split[one]) & subjects_of(by_split[other])):
            known = any(protocol.shares([dataset.name], subject) for protocol in protocols)
            yield "known" if known else "fault", f"{subject}, in {one} and {other}"
