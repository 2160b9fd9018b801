"""The checks of `padbench data check`.

They compare a copy of a dataset with its release, and look for unreadable files and for leaks
between the splits.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal, NamedTuple

from pad_bench.api import ANY, Dataset, Sample, UserError
from pad_bench.api.samples import live_photos_of
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing.unreadable import unreadable_samples
from pad_bench.splits.fold import subjects_of
from pad_bench.splits.links import describe_links, with_links
from pad_bench.splits.protocol import Protocol
from pad_bench.splits.protocol_data import checked_attempts

SPLITS = ("train", "dev", "test")
SPLIT_ORDER = (*SPLITS, None, ANY)
"""The order in which the counts are listed."""
Status = Literal["ok", "fault", "known", "note", "not checked"]
"""The outcome of a check. `known` marks a problem that the official release itself has."""


class DataFinding(NamedTuple):
    """One row of the output. Only the check `count` fills in the last four fields."""

    check: str
    status: Status
    item: str = ""
    """The file, subject or pair of files that the finding is about, or else an explanation."""
    split: str | None = None
    attack: str | None = None
    found: int | None = None
    expected: int | None = None


class _Outcome(NamedTuple):
    """A finding, without the name of the check that made it."""

    status: Status
    item: str = ""


class _CountKey(NamedTuple):
    split: str | None
    species: str | None


def check_dataset(dataset: Dataset, protocols: Sequence[Protocol]) -> list[DataFinding]:
    """Run all checks on a dataset, and return their findings: at least one for each check.

    The `protocols` declare which leaks the official release is known to have.
    """
    digests = content_digests(dataset.samples)
    unreadable = unreadable_samples(dataset.samples, digests)
    outcomes_by_check = {
        "complete": _check_complete(dataset),
        "missing": _check_missing(dataset),
        "unlisted": [_Outcome("note", name) for name in dataset.unlisted],
        "unreadable": [_Outcome("fault", f"{name}: {cause}") for name, cause in unreadable.items()],
        "identical": list(_check_identical(dataset, digests, protocols)),
        "linked": list(_check_linked(dataset, digests)),
        "subjects": list(_check_subjects(dataset, protocols)),
    }
    if dataset.pairs:
        outcomes_by_check["pairs"] = _check_pairs(dataset)
    findings = list(_check_counts(dataset))
    for check, outcomes in outcomes_by_check.items():
        if not outcomes:
            findings.append(DataFinding(check, "ok"))
        findings += [DataFinding(check, outcome.status, outcome.item) for outcome in outcomes]
    return findings


def _check_pairs(dataset: Dataset) -> list[_Outcome]:
    """Report what a protocol of pairs would refuse or warn of, and unreadable live photos."""
    try:
        if dataset.pairs and not any(dataset.pairs(dataset.samples)):
            return [_Outcome("note", "it has no pairs")]
        attempts, digests, caveats = checked_attempts(dataset)
    except UserError as error:
        return [_Outcome("fault", str(error))]
    unreadable = unreadable_samples(live_photos_of(attempts.samples), digests)
    return [
        *(_Outcome("fault", f"{name}: {cause}") for name, cause in unreadable.items()),
        *(_Outcome("note", caveat) for caveat in caveats),
    ]


def _check_complete(dataset: Dataset) -> list[_Outcome]:
    if dataset.incomplete:
        return [_Outcome("fault", dataset.incomplete)]
    if not dataset.expected:
        return [_Outcome("not checked", "no counts are known for it")]
    return []


def _check_missing(dataset: Dataset) -> list[_Outcome]:
    """Report the listed files that are absent. If the copy is complete, the release lacks them."""
    if dataset.incomplete and not dataset.missing:
        return [_Outcome("not checked", "the names of its files are not all known")]
    status: Status = "fault" if dataset.incomplete else "known"
    return [_Outcome(status, name) for name in dataset.missing]


def _check_counts(dataset: Dataset) -> Iterator[DataFinding]:
    """Yield the number of samples in each split and class, and the release's if it is known."""
    present = Counter(_CountKey(sample.split, sample.species) for sample in dataset.samples)
    expected = {_CountKey(count.split, count.species): count for count in dataset.expected}

    def display_order(key: _CountKey) -> tuple[int, bool, str]:
        """Sort by split. Within one, bona fide comes first and the total of all classes last."""
        return SPLIT_ORDER.index(key.split), key.species == ANY, key.species or ""

    for key in sorted({*present, *expected}, key=display_order):
        attack = key.species or "bona fide"
        count = expected.get(key)
        if count is None:
            yield DataFinding("count", "not checked", "", key.split, attack, present[key])
            continue
        number = count.found_in(dataset.samples)
        status: Status = "ok" if number == count.number else "fault"
        yield DataFinding("count", status, "", key.split, attack, number, count.number)


def _check_identical(
    dataset: Dataset, digests: Mapping[str, str], protocols: Sequence[Protocol]
) -> Iterator[_Outcome]:
    """Report byte-identical files. Those in one split and class cannot leak, so get only a note."""
    first_by_digest: dict[str, Sample] = {}
    for sample in dataset.samples:
        first = first_by_digest.setdefault(digests[sample.id], sample)
        if first is sample:
            continue
        pair = f"{first.id} = {sample.id}"
        if first.is_attack != sample.is_attack:
            yield _Outcome("fault", f"{pair}, with other labels")
        elif first.split != sample.split:
            known = any(
                protocol.is_known_overlap([dataset.name], first, sample) for protocol in protocols
            )
            status: Status = "known" if known else "fault"
            yield _Outcome(status, f"{pair}, in {first.split} and {sample.split}")
        else:
            yield _Outcome("note", pair)


def _check_linked(dataset: Dataset, digests: Mapping[str, str]) -> Iterator[_Outcome]:
    """Report frames of one video, and nearly identical pictures, that are in different splits."""
    if not any(sample.split for sample in dataset.samples):
        return
    # Keep only one of several byte-identical files, because `_check_identical` reports those.
    by_digest = {digests[sample.id]: sample for sample in dataset.samples}
    linked = with_links(replace(dataset, samples=list(by_digest.values())), digests)
    by_split = _by_split(linked.samples)
    for one, other in combinations(SPLITS, 2):
        for pair in describe_links(by_split[one], by_split[other]):
            yield _Outcome("fault", f"{pair}, in {one} and {other}")


def _check_subjects(dataset: Dataset, protocols: Sequence[Protocol]) -> Iterator[_Outcome]:
    """Report the subjects who are in two splits, and the number of samples without a subject."""
    if anonymous := sum(not sample.subjects for sample in dataset.samples):
        total = len(dataset.samples)
        yield _Outcome("not checked", f"{anonymous:,} of {total:,} samples name no subject")
    by_split = _by_split(dataset.samples)
    for one, other in combinations(SPLITS, 2):
        for subject in sorted(subjects_of(by_split[one]) & subjects_of(by_split[other])):
            known = any(
                protocol.is_known_shared_subject([dataset.name], subject) for protocol in protocols
            )
            yield _Outcome("known" if known else "fault", f"{subject}, in {one} and {other}")


def _by_split(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    return {split: [sample for sample in samples if sample.split == split] for split in SPLITS}
